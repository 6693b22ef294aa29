# The audit trail, and how long records are kept.

load ../support/harness

@test "every run and decision is an event, with its trace" {
  export TRACEPARENT=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
  sandbox --agent-id a -- true
  result .trace_id
  agtsbx --ring 3 --rw . -- true
  agtsbx --no-such-option
  quietly agtsbx trust set a 0.7
  agtsbx audit list --json | jq -r .type | xargs
  agtsbx audit list --json | jq -r .trace_id | uniq | wc -l
  for TRACEPARENT in 00-00000000000000000000000000000000-00f067aa0ba902b7-01 '00-"-x-01'; do
    sandbox -- true
    result '.trace_id | test("^(?!0{32})[0-9a-f]{32}$")'
  done
  agtsbx audit list --json --agent-id a --last 1 | jq -r .cause
  agtsbx audit list --run-id "$(result .run_id)" | wc -l

  expect_output <<'END'
4bf92f3577b34da6a3ce929d0e0e4736
run_started run_finished trust_changed run_refused trust_changed
1
true
true
set
2
END
}

@test "text from a command stays text in the trail" {
  agtsbx --agent-id a -r medium -- true $'\e[2J\n","agent_id":"b"}\xff' "'); DROP TABLE events; --"
  quietly agtsbx quarantine a --reason $'\e[2J\nfake'
  agtsbx audit list --agent-id b | wc -l
  {
    agtsbx audit list
    agtsbx audit export
    agtsbx trust list
    agtsbx stats
    agtsbx --agent-id a -- true 2>&1
  } | grep -cP '\x1b|^fake'
  works agtsbx audit verify

  expect_output <<'END'
0
0
yes
END
}

@test "verify names the first bad event of an export, and a cut tail" {
  for _ in 1 2 3; do agtsbx -- true; done
  agtsbx audit export >"$T/a"
  head=$(agtsbx audit head)
  agtsbx -- true
  bad() { "${@:2}" <"$T/a" | agtsbx audit verify - --json ${1:+"$1"} | jq .bad_event; }
  {
    bad '' cat
    bad '' sed 's/$/\r/'
    bad '' sed '3s/anonymous/somebody/'
    bad '' sed 4d
    bad '' sed 2p
    bad '' sed '2{h;d};3G'
    bad '' sed 6d
    bad '' head -c -20
    bad '' sed 1d
    bad --from=3 sed 1d
    bad '' sed d
  } | xargs
  export AGTSBX_STATE_DIR=$T/elsewhere
  bad '' sed 6d
  bad "--head=$head" sed 6d
  bad "--head=$head" cat
  ls "$T" | grep -c elsewhere
  sed -n '2s/,"hash":.*//p' "$T/a" | tr -d '\n' | sha256sum | cut -c1-64 | grep -cFf - "$T/a"

  expect_output <<'END'
null null 3 4 3 2 6 6 1 null 1
null
6
null
0
2
END
}

@test "verify finds a change to the database, and a cut tail stays on record" {
  for _ in 1 2 3; do agtsbx -- true; done
  cp -r "$AGTSBX_STATE_DIR" "$T/copy"
  bad() { agtsbx audit verify --json "$@" | jq .bad_event; }
  sqlite3 "$AGTSBX_STATE_DIR/state.db" "UPDATE events SET line = replace(line, 'true', 'echo') WHERE seq = 3"
  bad
  export AGTSBX_STATE_DIR=$T/copy
  bad
  sqlite3 "$T/copy/state.db" 'DELETE FROM events WHERE seq > 4'
  bad
  refused 'it had 6 events, and has 4' --agent-id a -- true
  quietly agtsbx audit accept-loss
  agtsbx --agent-id a -- true
  bad
  bad --from 6
  sqlite3 "$T/copy/state.db" 'DELETE FROM events WHERE seq > 6'
  sed -i 's/ [0-9a-f-]\{36\}/ another-boot/' "$T/copy/head"
  agtsbx --agent-id a -- true
  bad --from 6

  expect_output <<'END'
3
null
5
refused
5
null
7
END
}

@test "follow streams new events, and ends with its reader" {
  agtsbx -- true
  { agtsbx audit follow --json --type trust_changed,run_finished --last 1 | sed -u 2q >"$T/seen"; } &
  quietly agtsbx trust set a 0.7
  await test -s "$T/seen"
  agtsbx -- true
  wait
  grep -c . "$T/seen"

  expect_output <<<'2'
}

@test "an agent's code is kept with its hash" {
  echo 'print(1)' >a.py
  agtsbx --code a.py
  ls "$AGTSBX_LOG_DIR" | grep -c artifacts
  agtsbx --agent-id a --language python --code - <a.py
  agtsbx audit list --json --agent-id a --type run_started >"$R"
  works cmp a.py "$(result .artifact)"
  [ "$(result .code.sha256)  a.py" = "$(sha256sum a.py)" ] && echo same

  expect_output <<'END'
1
0
1
yes
same
END
}

@test "gc removes what is old, keeps evidence and other files, and the chain holds" {
  echo 'echo 1' >a.sh
  long=$(printf 'x%.0s' {1..256})
  for id in a b "$long"; do quietly agtsbx -r medium --agent-id "$id" --home cache --code a.sh; done
  quietly agtsbx quarantine b
  touch "$AGTSBX_LOG_DIR/notes.log"
  ln -s "$PWD" "$AGTSBX_STATE_DIR/homes/v1/medium/a/cache/link"
  collect() { agtsbx gc --json "$@" | jq -c '[.logs, .artifacts, .homes] | map(length)'; }
  collect
  find "$AGTSBX_LOG_DIR" "$AGTSBX_STATE_DIR/homes" -exec touch -h -d '31 days ago' {} +
  agtsbx -r medium --agent-id a -- true
  collect --dry-run
  collect
  collect
  ls
  find "$AGTSBX_LOG_DIR" -type f | wc -l
  find "$AGTSBX_STATE_DIR/homes" -name cache | wc -l
  works agtsbx audit verify

  expect_output <<'END'
[0,0,0]
[2,2,2]
[2,2,2]
[0,0,0]
a.sh
4
1
yes
END
}
