# The promises of docs/compatibility.md. What is in tests/release/VERSION is never changed after that release.
# shellcheck disable=SC1091,SC2154 # The scripts of $RELEASES are checked by themselves, and unpack.sh sets $release.

load ../support/harness

@test "no option, key, route, tool or JSON field of a release has gone, or changed its type" {
  . "$RELEASES/answers.sh"
  python3 "$RELEASES/names.py" lost <(cat "$RELEASES"/*/names.txt)

  expect_output <<<'checked'
}

@test "the endings of 0.1.0 keep their statuses and words" {
  ending() { echo "$(exit_status sandbox "$@") $(result '.exit_code, .outcome, .reason')"; }
  ending -c 'exit 7'
  ending -c 'kill -USR1 $$'
  ending --timeout 50ms -- sleep 60
  ending --no-such-option -- true
  ending --network host -- true
  ending -- az
  ending --fail-on-denial -c 'az; true'
  touch plain
  ending -- ./plain
  ending -- no-such-command
  ending --max-processes 2 -c 'sleep 60 & sleep 60 & sleep 60 & wait'
  echo "$(exit_status agtsbx why read plain) $(exit_status agtsbx why exec az) $(exit_status agtsbx why)"

  expect_output <<'END'
7 7 exited null
138 138 signalled null
124 124 timeout wall_time
125 125 refused bad_input
125 125 refused ring_breach
126 126 refused command_denied
126 126 exited denial
126 126 setup_failed not_executable
127 127 setup_failed not_found
137 137 killed process_limit
0 1 125
END
}

@test "the audit chain of 0.1.0 and its export verify, and the chain goes on" {
  . "$RELEASES/unpack.sh" 0.1.0
  head=$(tail -1 "$release/audit.jsonl" | jq -r '"\(.seq):\(.hash)"')
  works cmp <(agtsbx audit export) "$release/audit.jsonl"
  agtsbx --agent-id a -- true
  agtsbx audit verify --head "$head" --json | jq -c '[.ok, .events > 35]'
  AGTSBX_STATE_DIR=$T/elsewhere works agtsbx audit verify "$release/audit.jsonl" --head "$head"
  sed '3s/hello/jello/' "$release/audit.jsonl" >altered
  agtsbx audit verify altered --json | jq .bad_event
  events violation .agent_id

  expect_output <<'END'
yes
[true,true]
yes
3
rogue
END
}

@test "the scores, quarantines, tokens and attestations of 0.1.0 hold" {
  . "$RELEASES/unpack.sh" 0.1.0
  agtsbx trust list --json | jq -c '.[] | [.agent_id, .score, .consensus, .ring, .quarantine_reason]'
  sandbox -q --agent-id rogue -- true
  result .reason
  for name in used unused; do exit_status agtsbx elevate a --ring 1 --reason test --attestation "$T/$name-attestation"; done
  agent a .ring
  serve
  for name in token operator-token; do echo "$(ask "$(cat "$T/$name")" /v1/token) $(result '.agent_id, .admin')"; done

  expect_output <<'END'
["a",0.9,false,2,null]
["b",0.96,true,1,null]
["earner",0.55,false,3,null]
["rogue",0.4,false,3,"it tried curl"]
quarantined
1
0
1
200 a false
200 operator true
END
}

@test "a stage of 0.1.0 takes a run and is committed, and so is one whose commit was interrupted" {
  . "$RELEASES/unpack.sh" 0.1.0
  agtsbx stage list --json | jq -r '.[] | .name + " " + .state'
  cd staged
  agtsbx stage diff fix | git apply --numstat | xargs
  agtsbx --stage fix -c 'cat link; ls . folder' | xargs
  echo mine >changed
  agtsbx stage commit fix --json | jq -c .conflicts
  echo old >changed
  quietly agtsbx stage commit fix
  find . -mindepth 1 -printf '%P:%y\n' | sort | xargs
  cat link folder/added | xargs
  works test -x tool
  cd ../half
  quietly agtsbx stage commit half
  ls -A | xargs
  cat one two | xargs

  expect_output <<'END'
fix waiting
half interrupted
1 1 changed 0 1 deleted 1 0 folder/added 0 1 folder/hidden 1 0 link 1 0 tool
new .: changed folder link tool folder: added
["changed"]
changed:f folder/added:f folder:d link:l tool:f
new new
yes
one two
new new
END
}

@test "a session of 0.1.0 keeps its commits, views and locks" {
  . "$RELEASES/unpack.sh" 0.1.0
  cd shared
  agtsbx session show plan --json | jq -c '[.isolation, .commits[].clock, .locks[].path]'
  for id in a b; do agtsbx -r medium --session plan --agent-id $id -c 'ls; cat common' | xargs; done
  exit_status agtsbx session lock plan locked --agent-id b
  agtsbx session commit plan --agent-id b --json | jq -c '[.conflicts[].path]'
  quietly agtsbx session commit plan --agent-id b --resolve theirs
  quietly agtsbx session close plan --apply
  grep . -- * | xargs

  expect_output <<'END'
["snapshot",{"a":1},"locked"]
common from-a a
common from-b b
1
["common"]
common:a from-a:a from-b:b
END
}

@test "a saga of 0.1.0 is resumed, and repeats no committed step" {
  . "$RELEASES/unpack.sh" 0.1.0
  saga_states show demo
  cp -r "$AGTSBX_STATE_DIR/sagas" "$T/before"
  touch saga/go
  saga_states resume demo
  xargs <saga/done
  cp -rT "$T/before" "$AGTSBX_STATE_DIR/sagas"
  touch saga/fail
  : >saga/done
  saga_states resume demo
  xargs <saga/done

  expect_output <<'END'
running committed executing
completed committed committed
first second second
failed compensated failed
second undone
END
}

@test "a kept home of 0.1.0 is used, a summary still has that release's lines, and gc knows both" {
  . "$RELEASES/unpack.sh" 0.1.0
  old=$(echo "$AGTSBX_LOG_DIR"/*.log)
  agtsbx -r medium --agent-id a --home cache -c 'cat $HOME/cached'
  quietly agtsbx release rogue
  exit_status sandbox -r high --agent-id rogue -c curl
  new=$(result .log_file)
  block() { sed -n '1p; /^=/,/^Timestamp/p' "$1" | sed -E '/^(Duration|Timestamp)/s/[0-9]+/N/g'; }
  works diff <(block "$old") <(block "$new")
  works [ "${old//[0-9]/N}" = "${new//[0-9]/N}" ]
  touch -d '60 days ago' "$old" "$AGTSBX_STATE_DIR"/homes/*/medium/a/cache
  agtsbx gc --json | jq -c '[.logs, .homes] | map(length)'

  expect_output <<'END'
warm
126
yes
yes
[1,1]
END
}

@test "a record, an export or an attestation of a later format is refused, and left as it is" {
  . "$RELEASES/unpack.sh" 0.1.0
  cd "$AGTSBX_STATE_DIR"
  sed -i 's/format\x01$/format\x7/' stages/v1/fix/stage sessions/v1/plan/session sagas/v1/*/setting
  records() { find stages sessions sagas -type f -size +0 -exec cksum {} + 2>/dev/null | sort; }
  before=$(records)
  # shellcheck disable=SC2086 # It holds several arguments.
  for words in 'stage commit fix' 'stage discard fix' 'session close plan' 'saga resume demo'; do refused 'newer agtsbx' $words; done
  works [ "$before" = "$(records)" ]
  agtsbx stage list --json 2>"$T/err" | jq -r '.[].name'
  grep -c 'fix/stage is damaged' "$T/err"
  exit_status agtsbx stage list
  sed 's/^{"format":1/{"format":7/' "$release/audit.jsonl" >"$T/later"
  agtsbx audit verify "$T/later" --json | jq .bad_event
  sed 's/attestation-1/attestation-7/' "$T/unused-attestation" >"$T/later"
  agtsbx elevate a --ring 1 --reason test --attestation "$T/later" --json | jq -r .reason

  expect_output <<'END'
refused
refused
refused
refused
yes
half
1
125
1
bad_attestation
END
}
