# Scores, breaches, quarantine and elevation.

load ../support/harness

@test "a score moves with conduct, within its bounds, and has a history" {
  for command in true true true true true true false; do agtsbx --agent-id a -- $command; done
  agent a '.score, .ring'
  agtsbx trust history a --json | jq -r '"\(.cause):\(.to)"' | xargs
  quietly agtsbx trust set a 0.9
  agtsbx --agent-id a -- true
  agent a .score
  quietly agtsbx trust set a 0.05
  agtsbx --agent-id a -- false
  agent a .score
  agtsbx -- false
  agtsbx trust list --json | jq -c 'map(.agent_id)'

  expect_output <<'END'
0.65 2
success:0.55 success:0.6 success:0.65 success:0.7 success:0.75 failure:0.65
0.9
0
["a"]
END
}

@test "the stored score is applied only where no level, profile or score is named" {
  quietly agtsbx trust set a 0.96 --consensus
  # shellcheck disable=SC2086 # It holds several arguments.
  for options in '' '-r high' '--profile build' '--trust-score 0.55' '-r auto'; do plan '.risk_level, .ring' --agent-id a $options; done
  quietly agtsbx trust set a 0.96
  plan .ring --agent-id a
  refused 'choose another id' --agent-id anonymous -- true

  expect_output <<'END'
low 1
high 3
low 2
medium 3
low 1
2
refused
END
}

@test "a refused or denied run earns nothing, and failure: violation spares failing tests" {
  score_after() {
    agtsbx -r medium --agent-id "$1" "${@:2}" >/dev/null
    agent "$1" .score
  }
  score_after a --require apparmor,cgroup --backend landlock --tmp-size 1m -- true
  echo 'import contextlib
with contextlib.suppress(ImportError): import socket' >a.py
  score_after b --code a.py
  configure 'trust: {failure: violation, initial: 0.6, on_success: +0.1, on_failure: -0.25}'
  score_after c -- false
  score_after c -- true
  score_after c -c 'az; true'
  score_after c -- az

  expect_output <<'END'
0.5
0.5
0.6
0.7
0.45
0.2
END
}

@test "a denial at ring 3 says how to raise the agent" {
  agtsbx --agent-id a --result "$R" -c 'python3 -V' 2>&1 | grep -c 'agtsbx trust set a 0.6'
  agtsbx --agent-id b --allow-net example.test -- true 2>&1 | grep -c 'agtsbx trust set b 0.6'
  agtsbx --agent-id c -r high -c 'python3 -V' 2>&1 | grep -c 'trust set'
  events violation .cause

  expect_output <<'END'
1
1
0
ring_breach ring_breach ring_breach
END
}

@test "a breach is graded by its gap" {
  breach() {
    status_and_cause --agent-id "$1" -r medium "${@:2}" -- true
    agent "$1" .quarantined
  }
  {
    breach a --ring 3 --action file.read
    breach b --ring 3 --action file.write
    breach c --ring 3 --network host
    breach d --ring 1 --action Admin.reset
    breach e --ring 3 --action admin.reset
    breach f --action never.heard.of
  } | paste - -
  events violation .severity

  expect_output <<'END'
0	false
125 ring_breach	false
125 ring_breach	true
125 ring_breach	false
125 ring_breach	true
125 ring_breach	false
warning high warning critical warning
END
}

@test "only violations within the window trip the breaker, and release starts afresh" {
  violate() {
    agtsbx -r medium --agent-id a -c 'az; az; true'
    agent a '.violations, .quarantined'
  }
  configure 'quarantine: {violations: 2, window: 1ms}'
  violate >/dev/null
  violate
  configure 'quarantine: {violations: 2}'
  quietly agtsbx release a
  violate
  violate
  refused 'agtsbx release a' -r low --agent-id a -- touch ran
  ls
  plan .obstacle --agent-id a | cut -c1-16
  quietly agtsbx release a
  violate
  exit_status agtsbx release nobody

  expect_output <<'END'
0 false
1 false
2 true
refused
a is quarantined
1 false
1
END
}

@test "quarantine ends what runs after its grace, at once for a critical breach, and not after a release" {
  start() {
    agtsbx -r low --agent-id "$1" --result "$R" -c 'until [ -e stop ]; do sleep 0.05; done' &
    await listed running 1
  }
  configure 'quarantine: {grace: 200ms}'
  start a
  quietly agtsbx quarantine a
  wait
  result .reason
  configure 'quarantine: {grace: 1h}'
  start b
  agtsbx --agent-id b --action admin.x -- true
  wait
  result .reason
  start c
  agtsbx --agent-id c --action deploy.x -- true
  touch stop
  wait
  result .outcome
  rm stop
  agent c '.quarantined, .score'
  configure 'quarantine: {grace: 4s}'
  start d
  quietly agtsbx quarantine d
  quietly agtsbx release d
  sleep 4.5
  touch stop
  wait
  result .outcome

  expect_output <<'END'
quarantine_timeout
quarantine_timeout
exited
true 0.4
exited
END
}

@test "a run ends with the elevation that it rests on, and no other does" {
  quietly agtsbx elevate a --ring 2 --reason test
  agtsbx --agent-id a --result "$R" -- sleep 30 &
  elevated=$!
  agtsbx --agent-id a -r low --result "$T/other" -c 'until [ -e stop ]; do sleep 0.05; done' &
  await listed running 2
  exit_status agtsbx elevate a --ring 2 --reason again
  quietly agtsbx elevate a --revoke
  wait $elevated
  result '.ring, .reason'
  touch stop
  wait
  jq -r .outcome "$T/other"
  exit_status agtsbx elevate a --revoke
  quietly agtsbx elevate b --ring 2 --ttl 3 --reason test
  plan .ring --agent-id b --ring 3
  sandbox --agent-id b -- sleep 30
  result .reason

  expect_output <<'END'
1
2 elevation_ended
exited
1
3
elevation_ended
END
}

@test "an elevation has its conditions, and a refusal is no breach" {
  ask() { agtsbx elevate "$@" --reason test --json | jq -r '.reason // "granted"'; }
  quietly agtsbx trust set a 0.499
  ask a --ring 2
  quietly agtsbx trust set a 0.849
  ask a --ring 1
  ask a --ring 0
  ask a --ring 2 --ttl 3601
  ask a --ring 2 --ttl 3600
  quietly agtsbx quarantine b
  ask b --ring 2
  agent a '.score, .violations'
  refused usage elevate c --ring 2

  expect_output <<'END'
score_too_low
score_too_low
ring_0
ttl_too_long
granted
quarantined
0.849 0
refused
END
}

@test "ring 1 takes an attestation from a configured key, for that agent and ring, in time and once" {
  cd "$T"
  quietly agtsbx attest --new-key key
  openssl genpkey -algorithm ed25519 -out other
  configure 'elevation: {keys: [key.pub]}'
  quietly agtsbx trust set a 0.85
  ask() { exit_status agtsbx elevate a --ring 1 --reason test "$@"; }
  agtsbx attest a --key key >good
  agtsbx attest b --key key >for-b
  agtsbx attest a --key other >stranger
  agtsbx attest a --key key --ring 2 >ring-2
  agtsbx attest a --key key --ttl 1ms >old
  sed 's/ b / a /' for-b >altered
  {
    ask
    for file in for-b stranger ring-2 old altered; do ask --attestation $file; done
  } | xargs
  sed 's/$/\r/' good >mailed
  ask --attestation mailed
  plan .ring --agent-id a --workspace-mode none
  quietly agtsbx elevate a --revoke
  ask --attestation good
  openssl pkey -in other -pubout >key.pub
  ask --attestation stranger
  refused 'ever overwritten' attest --new-key key
  stat -c %a key

  expect_output <<'END'
1 1 1 1 1 1
0
1
1
0
refused
600
END
}

@test "the code scan lowers the level, and never the ring or a named level" {
  printf 'x = 1\npassword = "x"\nprint(eval("1"))\n' >a.py
  scan() { agtsbx --dry-run --json --code a.py "$@" | jq -c '[.risk_level, .ring, .code.penalty, (.code.findings | map([.category, .line]))]'; }
  scan --trust-score 0.85
  scan --trust-score 0.85 -r low | cut -d, -f1,2
  configure 'scan: {code_execution: {patterns: []}, sensitive_data: {penalty: 0}, ones: {penalty: 0.1, patterns: ["= 1$"]}}'
  scan --trust-score 0.85

  expect_output <<'END'
["high",2,0.5,[["sensitive_data",2],["code_execution",3]]]
["low",2
["medium",2,0.1,[["ones",1],["sensitive_data",2]]]
END
}

@test "a violation counts at once, and once, even if the launcher is killed" {
  agtsbx -r low --agent-id a -c 'az; touch tried; sleep 30' &
  await ls tried
  counted() { [ "$(agent a .violations)" = 1 ]; }
  await counted
  kill -KILL $!
  wait
  agtsbx -r low --agent-id b -- true
  agent a '.violations, .score'
  agtsbx -r low --agent-id b -- yes | head -1
  agent b .score

  expect_output <<'END'
1 0.4
y
0.55
END
}
