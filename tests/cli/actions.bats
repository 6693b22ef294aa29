# Actions, and the operator's lists of actions and commands.

load ../support/harness

@test "the configuration overrides actions, from the widest pattern to the narrowest" {
  configure 'actions: {db.read: {ring: 3}, "db.*": {ring: 2, risk_weight: 0.4}, "file.*": {ring: 2}, "*": {ring: 3}}'
  for action in db.read db.drop file.read; do plan '.action | .ring, .risk_weight' --action $action; done
  refused 'needs ring 2' -r high --action file.read -- true
  refused 'no run is given' --ring 1 --action admin -- true

  expect_output <<'END'
3 0.4
2 0.4
2 0.1
refused
refused
END
}

@test "lists of actions bind a ring or an agent" {
  configure 'rings: {3: {deny_actions: [file.read]}}' 'agents: {a: {allow_actions: ["file.*"], deny_actions: [file.write]}}'
  for options in '-r high --action file.read' '--action file.read' '--agent-id a --action file.read' '--agent-id a --action file.write' \
    '--agent-id a' '--agent-id b --action file.write'; do
    # shellcheck disable=SC2086 # It holds several arguments.
    status_and_cause --ring 2 $options --ring "$([[ $options == -r* ]] && echo 3 || echo 2)" -- true
  done

  expect_output <<'END'
125 action_denied
0
0
125 action_denied
125 action_denied
0
END
}

@test "no option lifts the operator's lists of commands" {
  configure 'rings: {2: {deny_commands: [date, git push]}}' 'agents: {a: {allow_commands: [bash, ls]}}' 'quarantine: {violations: unlimited}'
  sandbox -c 'date; id -u'
  result '.denials[] | .rule, .hint'
  refused 'rings.2.deny_commands' --allow-command date -- true
  status_and_cause --allow-command git -- git push
  sandbox -r medium --agent-id a -c 'ls -d /; id -u'
  result '.denials[].rule'
  echo 'print(1)' >a.py
  status_and_cause -r medium --agent-id a --code a.py
  refused 'agents.a.allow_commands' -r medium --agent-id a --only id -- id

  expect_output <<'END'
65534
rings.2.deny_commands: date null
refused
126 rings.2.deny_commands: git push
/
agents.a.allow_commands: not in the list
126 agents.a.allow_commands: not in the list
refused
END
}
