# Runs that wait for a person's approval.

load ../support/harness

@test "a run waits for its verdict, which is good once" {
  configure 'actions: {file.write: {approval: true}}'
  ask() {
    agtsbx -r low --action file.write --result "$R" "$@" &
    await listed awaiting_approval 1
    id=$(agtsbx approvals --json | jq -r '.[].id')
  }
  ask --agent-id a -- touch first
  agtsbx approvals | grep -c 'Would run: touch first'
  ls
  quietly agtsbx approve "$id"
  wait
  ls
  exit_status agtsbx approve "$id"
  ask -- touch second
  quietly agtsbx reject "${id:0:8}" --reason no
  wait
  result .reason
  configure 'actions: {file.write: {approval: true}}' 'approvals: {timeout: 100ms}'
  sandbox -r low --action file.write -- touch third
  result .reason
  ls
  events approval_decided .verdict
  plan .approval --action file.write

  expect_output <<'END'
1
first
1
approval_rejected
approval_expired
first
approved rejected expired
the action file.write is marked for approval
END
}

@test "an approval covers exactly the plan that was shown" {
  configure 'approvals: {irreversible: true}'
  echo 'echo shown' >deploy.sh
  echo 'extends: low' >"$T/p.yaml"
  after() {
    agtsbx --profile "$T/p.yaml" --ring 1 --action deploy.x --result "$R" "${@:2}" &
    await listed awaiting_approval 1
    eval "$1"
    quietly agtsbx approve "$(agtsbx approvals --json | jq -r '.[].id')"
    wait
    result '.reason // "ran"'
  }
  after 'touch other' -- sh deploy.sh
  after 'echo "echo swapped" >deploy.sh' -- sh deploy.sh
  after 'echo "echo again" >deploy.sh' -c 'true; sh deploy.sh'
  after 'echo "resources: {memory: 1g}" >>"$T/p.yaml"' -- true
  after 'quietly agtsbx quarantine a' --agent-id a -- true 2>/dev/null

  expect_output <<'END'
shown
ran
plan_changed
plan_changed
plan_changed
quarantined
END
}

@test "a command that needs approval cannot be started by another" {
  configure 'approvals: {commands: [date -u], timeout: 100ms}'
  sandbox -- date -u
  result .reason
  sandbox -c 'cd / && date -u'
  result .reason
  sandbox -r medium --agent-id a -c 'env date -u'
  result '.exit_code, .denials[].rule'
  agent a .violations
  attempt agtsbx -- date

  expect_output <<'END'
approval_expired
approval_expired
126 approvals.commands: date -u
0
yes
END
}

@test "on a terminal the caller is asked" {
  configure 'approvals: {risk_weight: 0.5}'
  open_terminal
  enter 'agtsbx --action file.write -- echo "it""ran"; echo "status $?"'
  await shows 'run it\?'
  enter y
  see itran
  see 'status 0'
  enter 'clear; agtsbx --action file.write -- true; echo "status $?"'
  await sh -c '[ "$(agtsbx approvals --json | jq length)" = 1 ]'
  await shows 'run it\? \[y/N\]$'
  enter ''
  see 'status 125'

  expect_output <<'END'
itran
status 0
status 125
END
}
