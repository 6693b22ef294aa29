# Quotas, and the limit on runs at the same time.

load ../support/harness

@test "each quota is exact when runs race, and says when to retry" {
  race() { for _ in $(seq 12); do agtsbx --agent-id "$@" --json -- true | jq -r '.reason // "ran"' & done | sort | uniq -c | xargs; }
  configure 'limits: {ring_calls_per_minute: {2: 4}}'
  race a -r medium
  sandbox --agent-id a -r medium -- true 2>&1 | grep -c 'retry in'
  result '.retry_after_seconds | . > 0 and . <= 60'
  configure ''
  race b --profile "$(profile 'rate_limits: {max_executions_per_hour: 5}')"
  race c --profile "$(profile 'rate_limits: {max_executions_per_day: 3}')"
  sandbox --agent-id c --profile "$T/profile.yaml" -- true
  result '.retry_after_seconds > 86000'
  race d --profile "$(profile 'rate_limits: {cooldown_period: 5m}')"
  configure 'limits: {max_per_hour: 15}'
  race e -r medium
  attempt agtsbx -- true

  expect_output <<'END'
4 ran 8 rate_limit
1
true
5 ran 7 rate_limit
3 ran 9 rate_limit
true
1 ran 11 rate_limit
2 ran 10 rate_limit
yes
END
}

@test "a quota frees up with time, and with a release" {
  as_a() { status_and_cause --agent-id a --profile "$T/profile.yaml" -- true; }
  quietly profile 'rate_limits: {max_executions_per_hour: 1}'
  as_a
  as_a
  agent a .score
  sqlite3 "$AGTSBX_STATE_DIR/state.db" 'UPDATE usage SET started = started - 3600000'
  as_a
  as_a
  quietly agtsbx release a
  as_a

  expect_output <<'END'
0
125 rate_limit
0.55
0
125 rate_limit
0
END
}

@test "CPU time counts against the hour, also while the run goes on" {
  quietly profile 'rate_limits: {max_cpu_time_per_hour: 500ms}' 'resources: {cpu: unlimited}'
  agtsbx --agent-id a --profile "$T/profile.yaml" --timeout 30 -c 'while :; do :; done' &
  used_up() { plan .obstacle --agent-id a --profile "$T/profile.yaml" | grep 'CPU time'; }
  await used_up
  kill -KILL $!
  wait
  refused 'CPU time an hour' --agent-id a --profile "$T/profile.yaml" -- true
  attempt agtsbx --agent-id b --profile "$T/profile.yaml" -- true

  expect_output <<'END'
refused
yes
END
}

@test "at max_concurrent runs wait their turn, in order" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id a -c 'until [ -e stop ]; do sleep 0.05; done; echo a >>order' &
  await listed running 1
  agtsbx -r low --agent-id b -c 'echo b >>order; sleep 0.2; echo b >>order' 2>"$T/said" &
  await listed queued 1
  agtsbx -r low --agent-id c -c 'echo c >>order' &
  await listed queued 2
  agtsbx -- echo anonymous
  touch stop
  wait
  xargs <order
  grep -c 'waiting for a turn' "$T/said"

  expect_output <<'END'
anonymous
a b b c
1
END
}

@test "a waiting run heeds signals, kills and quarantine, and a killed launcher frees its slot" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id a -- sleep 30 &
  holder=$!
  await listed running 1
  queue() {
    agtsbx -r low --agent-id "$1" --result "$R" -- touch "$1" &
    await listed queued 1
  }
  queue b
  kill $!
  wait $!
  result '.exit_code, .reason'
  queue c
  quietly agtsbx kill c
  wait $!
  result '.exit_code, .reason'
  queue d
  quietly agtsbx quarantine d
  wait $!
  result '.exit_code, .reason'
  queue e
  kill -KILL $holder
  wait $!
  ls
  events run_lost .agent_id
  agent a .score
  agent b .score

  expect_output <<'END'
143 cancelled
137 manual
125 quarantined
e
a
0.4
0.5
END
}

@test "a stopped run does not hold up the queue" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id a -- sleep 30 &
  await listed running 1
  agtsbx -r low --agent-id b -- echo b &
  await listed queued 1
  kill -STOP $!
  quietly agtsbx kill a
  agtsbx -r low --agent-id c -- echo c
  kill -CONT $!
  wait

  expect_output <<'END'
c
b
END
}
