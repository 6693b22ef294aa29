# What the operator set holds whichever level a request or a score picks, and is never the agent's fault.
# shellcheck disable=SC2154 # `serve` sets its variables.

load ../support/harness

# Lets a test replace the built-in profiles, and makes two files for it to read.
use_own_profiles() {
  export AGTSBX_PROFILE_DIR=$T/profiles
  mkdir "$AGTSBX_PROFILE_DIR"
  echo private >notes
  echo open >readme
}

# own_profile LEVEL LINE...: replaces a built-in profile.
own_profile() { printf '%s\n' "risk_level: $1" "${@:2}" >"$AGTSBX_PROFILE_DIR/$1-risk.yaml"; }

# call COMMAND OPTION...: makes one call by MCP, and leaves its result in $R.
call() {
  rm -f "$T/answer"
  # shellcheck disable=SC2094 # The input stays open until the answer is there.
  {
    jq -nc --arg c "$1" '{jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: "run_command", arguments: {command: $c}}}'
    await test -s "$T/answer" >&2
  } | agtsbx mcp "${@:2}" >"$T/answer"
  jq .result.structuredContent "$T/answer" >"$R"
}

@test "a request for another level gets only what both profiles allow" {
  use_own_profiles
  echo example >.env.example
  mkdir "$T/data"
  echo data >"$T/data/f"
  export WANTED=1 EXTRA=2
  own_profile low 'filesystem: {hide: [notes, .env.example]}' 'commands: {deny: [uname]}' 'resources: {timeout: 1}' \
    'environment: {pass: [WANTED]}'
  own_profile medium "filesystem: {read_only: [$T/data]}" 'environment: {pass: [WANTED, EXTRA]}'
  serve -r low
  medium() { submit "$a" "{\"command\": \"$1\", \"risk_level\": \"medium\"}" "$2"; }
  medium "cat readme notes .env.example $T/data/f; touch readme || echo \$WANTED \$EXTRA" '.risk_level, (.stdout | split("\n") | join(","))'
  jq -r .stderr "$R" | causes
  medium uname '.denials[].rule'
  medium 'sleep 20' .outcome

  expect_output <<'END'
200 medium open,1,
EACCES EACCES ENOENT EROFS
200 commands.deny: uname
200 timeout
END
}

@test "a request for ring 3 is still held to the lists of the ring that it had" {
  configure 'rings: {2: {deny_commands: [uname], deny_actions: [file.read]}}'
  serve -r low
  submit "$a" '{"command": ["uname"], "ring": 3}' .reason
  submit "$a" '{"command": ["true"], "ring": 3, "action": "file.read"}' .error
  submit "$a" '{"command": ["true"], "ring": 3}' .exit_code

  expect_output <<'END'
200 command_denied
403 action_denied
200 0
END
}

@test "a request without the workspace does not uncover a hidden file in a named path" {
  mkdir -p "$T/project/sub"
  echo private >"$T/project/sub/key"
  echo open >"$T/project/sub/readme"
  serve -r low --workspace "$T/project" --ro "$T/project/sub" --hide sub/key
  submit "$a" "{\"command\": \"cat $T/project/sub/*\", \"workspace_mode\": \"none\"}" '.stdout | rtrimstr("\n")'

  expect_output <<<'200 open'
}

@test "neither a lower score nor suspicious code gets round the operator's profile" {
  use_own_profiles
  own_profile low 'filesystem: {hide: [notes]}'
  quietly agtsbx trust set a 0.7
  call 'cat readme notes' --agent-id a
  result '.risk_level, (.stdout | rtrimstr("\n"))'
  quietly agtsbx trust set a 0.7
  printf 'id: demo\nsteps: [{id: s, agent: a, run: "cat readme notes; true"}]\n' >"$T/saga.yaml"
  agtsbx saga run "$T/saga.yaml" 2>&1 | grep -xE 'open|private'
  own_profile medium 'resources: {memory: 2g}'
  printf 'cat readme notes # password\n' >"$T/code.sh"
  sandbox --trust-score 0.9 --code "$T/code.sh" 2>/dev/null
  result .risk_level
  plan .limits.memory_bytes --trust-score 0.7

  expect_output <<'END'
medium open
open
open
medium
2147483648
END
}

@test "an agent at ring 3 runs without the operator's stage or session, and gets it at ring 2" {
  echo old >f
  quietly agtsbx session create shared --min-score 0.5
  for option in --stage=s --session=shared; do
    id=new${option#*=}
    for _ in 1 2 3; do
      call 'test -e f && echo new >f; true' $option --storage 1m --agent-id "$id"
      result '.ring, .exit_code, .change_count'
    done | paste -sd ,
    agent "$id" '.violations, .quarantined'
  done
  cat f

  expect_output <<'END'
3 0 0,3 0 0,2 0 1
0 false
3 0 0,3 0 0,2 0 1
0 false
old
END
}

@test "a run that did without its stage does not get the real workspace when its agent is raised" {
  configure 'limits: {max_concurrent: 1}'
  echo old >f
  agtsbx --agent-id other -- sleep 60 &
  blocker=$!
  await listed running 1
  call 'test -e f && echo new >f; true' --stage s --agent-id a &
  await listed queued 1
  quietly agtsbx trust set a 0.9
  kill $blocker
  wait
  result '.ring, .exit_code'
  cat f

  expect_output <<'END'
3 0
old
END
}

@test "an operator's option that is above the ring is refused, and is no violation" {
  call true --agent-id m --action file.write
  result .reason
  agent m '.violations, .score'
  write_saga 'id: s, agent: g, run: "true"'
  saga_states run "$T/saga.yaml" --stage s
  agent g '.violations, .score'
  serve --ro /etc
  submit "$a" '{"command": ["true"]}' .error
  agent a '.violations, .score, .quarantined'

  expect_output <<'END'
ring_breach
0 0.5
failed failed
0 0.5
403 ring_breach
0 0.5 false
END
}

@test "what an agent itself asks for above its ring is a violation" {
  serve
  submit "$a" '{"command": ["true"], "action": "file.write"}' .error
  agent a .violations
  submit "$b" '{"language": "go", "code": "package main"}' .error
  agent b .violations
  write_saga 'id: s, agent: g, action_id: file.write, run: "true"'
  quietly agtsbx saga run "$T/saga.yaml"
  agent g .violations
  status_and_cause --agent-id c --stage s -- true
  agent c .violations

  expect_output <<'END'
403 ring_breach
1
403 ring_breach
1
1
125 ring_breach
1
END
}

@test "another level is no way round the quota of the operator's" {
  use_own_profiles
  own_profile low 'rate_limits: {max_executions_per_hour: 2}'
  serve -r low
  for level in low medium medium high; do ask "$a" /v1/runs -d "{\"command\": [\"true\"], \"risk_level\": \"$level\"}"; done | xargs

  expect_output <<<'200 200 429 429'
}

@test "a request without the workspace cannot write it through a path around it" {
  top=$PWD
  mkdir inner
  cd inner
  serve -r medium --rw "$top"
  submit "$a" "{\"command\": \"touch $top/f $top/inner/f\", \"workspace_mode\": \"none\"}" '.stderr | test("inner/f.*Read-only")'
  cd "$top"
  find . -name f

  expect_output <<'END'
200 true
./f
END
}

@test "hiding a folder leaves the protections of a path in it that stays reachable" {
  use_own_profiles
  new_repository "$T/p/r"
  mkdir "$T/p/r/conf"
  try="cd $T/p/r; touch file .git/hooks/x conf/x 2>&1 | grep -c Read-only"
  agtsbx -r low --ro "$T/p" --hide "$T/p" --rw "$T/p/r" -c "$try"
  rm "$T"/p/r/{file,conf/x}
  own_profile low "filesystem: {read_only: [$T/p/r/conf], hide: [$T/p]}"
  serve -r low --rw "$T/p/r"
  submit "$a" "{\"command\": \"$try\", \"risk_level\": \"medium\"}" '.stdout | tonumber'

  expect_output <<'END'
1
200 2
END
}
