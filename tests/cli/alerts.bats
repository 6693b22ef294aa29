# Alerts, and the command that delivers them.

load ../support/harness

@test "alerts reach notify.command, each once" {
  configure "notify: {command: [sh, -c, 'cat >>$T/alerts']}" 'alerts: {runs_per_hour: 6}'
  kinds() {
    jq -r .kind "$T/alerts" | xargs
    : >"$T/alerts"
  }
  as_a() { agtsbx -r medium --agent-id a "$@"; }
  : >"$T/alerts"
  for command in true true true false false false; do as_a -- $command; done
  kinds
  as_a -- false
  kinds
  as_a -- false
  kinds
  as_a --timeout 200ms -- sleep 5
  kinds
  quietly agtsbx quarantine a
  kinds
  agtsbx --agent-id b --profile "$(profile 'rate_limits: {max_executions_per_hour: 1}')" -- true
  kinds
  agtsbx -r high -c az
  kinds
  agtsbx stats --json | jq -c '.agents[] | select(.agent_id == "a") | [.runs, .failures, .near_limit, .quarantined, .cpu_seconds > 0, .score_moves]'

  expect_output <<'END'

failure_rate run_rate

near_time_limit
quarantine
near_quota
violation
[9,6,1,true,true,{"failure":{"count":6,"change":-0.6},"success":{"count":3,"change":0.15}}]
END
}

@test "a notifier that fails or hangs is reported, and the workspace supplies none" {
  script_at page 'touch "$0.ran"'
  export PATH=$PWD:$PATH
  for command in '[page]' '["false"]' '[sleep, "30"]'; do
    configure "notify: {command: $command, timeout: 500ms}"
    agtsbx quarantine "a${#command}" 2>&1 | grep -c 'notify.command failed'
  done | xargs
  ls
  configure "notify: {command: [$PWD/page]}"
  attempt agtsbx -r low -c 'echo x >page'

  expect_output <<'END'
1 1 1
page
EROFS
END
}
