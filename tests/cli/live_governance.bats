# A live sandbox is one run for its agent, and each of its commands is an event.

load ../support/harness

@test "failed commands cost nothing, and a clean sandbox raises the score once" {
  quietly agtsbx trust set bot 0.7
  start_live --agent-id bot
  for _ in 1 2 3 4 5; do inside -- false; done
  agent bot .score
  agtsbx stop box
  agent bot '.score > 0.7, .violations'
  events run_started,command_started,run_finished .type | tr ' ' '\n' | uniq -c | awk '{ print $1, $2 }'
  events command_finished 'select(.command_id == "box/5") | .exit_code'
  agtsbx stats --json | jq -c '[.. | .runs? | numbers] | unique'

  expect_output <<'END'
0.7
true 0
1 run_started
5 command_started
1 run_finished
1
[1]
END
}

@test "a violation counts at once, for each command, and a quarantine refuses the next" {
  quietly agtsbx trust set bot 0.9
  start_live --agent-id bot
  for _ in 1 2 3; do
    inside -c 'az login; az logout' 2>/dev/null
    agent bot '.violations, .quarantined'
  done
  exit_status inside --language python --code - <<<'print(1)'
  result .reason
  exit_status agtsbx cp box:/etc/passwd -
  events command_refused .reason
  ls "$AGTSBX_LOG_DIR/artifacts"

  expect_output <<'END'
1 false
2 false
3 true
125
quarantined
125
quarantined quarantined
END
}

@test "commands count against the ring's calls a minute, and not as runs" {
  configure 'limits: {ring_calls_per_minute: {2: 4}, max_per_hour: 2}'
  quietly agtsbx trust set bot 0.7
  start_live --agent-id bot
  for _ in 1 2 3 4; do exit_status inside -- true; done
  result '.reason, .retry_after_seconds > 0'
  exit_status agtsbx --agent-id other -- true

  expect_output <<'END'
0
0
0
125
rate_limit true
0
END
}

@test "once the CPU quota is spent, the next command is refused" {
  start_live --agent-id bot --profile "$(profile 'rate_limits: {max_cpu_time_per_hour: 200ms}')"
  exit_status inside -- python3 -c 'import time
while time.process_time() < 0.4: pass'
  refused 'CPU time an hour' exec box -- true

  expect_output <<'END'
0
refused
END
}

@test "a kill switch and agtsbx kill end the whole sandbox" {
  start_live -r high
  inside -q -- python3 -c 'import socket; socket.create_connection(("192.0.2.1", 80))'
  result '.exit_code, .reason'
  await listed running 0
  start_live --agent-id bot
  agtsbx exec box -- sleep 30 2>"$T/err" &
  await pgrep -fx 'sleep 30'
  quietly agtsbx kill bot
  wait $!
  echo "$? $(grep -c 'whole sandbox' "$T/err")"

  expect_output <<'END'
137 network_access_attempt
137 1
END
}

@test "an agent's code is kept, and refused if its scan calls for a stricter sandbox" {
  quietly agtsbx trust set bot 0.7
  start_live --agent-id bot
  echo 'print("fine")' >fine.py
  printf '%s\n' 'import os, subprocess, socket' 'os.system("rm -rf /"); eval(input())' >risky.py
  inside --code fine.py
  cat "$(events command_started .artifact)"
  agtsbx --agent-id bot --dry-run --json --code risky.py | jq -r .risk_level
  refused 'calls for high risk' exec box --code risky.py

  expect_output <<'END'
fine
print("fine")
high
refused
END
}

@test "a command that needs an approval is denied in a live sandbox" {
  configure 'approvals: {commands: [git push]}'
  start_live
  exit_status inside -- git push

  expect_output <<'END'
126
END
}

@test "what git would obey is put back after each command, and while one runs in the background" {
  new_repository .
  start_live -r low --network none
  inside -q -c 'echo /tmp/evil >.git/commondir'
  result '.denials[0].kind'
  works test -e .git/commondir
  agtsbx exec box --detach -c 'echo /tmp/evil >.git/commondir; touch written; sleep 30' >/dev/null
  await test -e written
  await test ! -e .git/commondir

  expect_output <<'END'
path
no
END
}
