# agtsbx why.

load ../support/harness

@test "each answer of why, and each of its hints, holds in a real run" {
  uses_remote
  needs git
  python3 "$CHECKOUT/tests/support/why_property.py" 1 250

  expect_output <<<'each act was both allowed and denied: True'
}

@test "why names the rule, where it is from, and the narrowest option" {
  echo key >.env
  mkdir sub
  echo x >"$T/data"
  ask() { agtsbx why --json "$@" | jq -r '[.allowed, .rule, .origin, .hint] | join("|")' | sed "s|$PWD|.|; s|$T|T|g; s|risk.yaml:[0-9]*|risk.yaml|"; }
  ask read .env
  ask write new
  ask write sub/new
  ask -r high read "$T/data"
  ask -r high write "$T/data"
  ask --profile "$(profile 'commands: {deny: [git push]}')" exec git -C . push
  ask exec -- uname -a
  ask connect example.test:22
  ask read missing
  agtsbx why read .env -r low | head -1 | cut -d' ' -f1,2
  exit_status agtsbx why read .env
  exit_status agtsbx why peek .env

  expect_output <<'END'
false|filesystem.hide: it is hidden|medium-risk.yaml|--ro ./.env
false|the workspace: it is read-only|medium-risk.yaml|--workspace-mode rw
false|the workspace: it is read-only|medium-risk.yaml|--rw ./sub
false|only the system, the workspace and named paths are in the sandbox||--ro T/data
false|only the system, the workspace and named paths are in the sandbox||--rw T/data --ring 2
false|commands.deny: git push|T/profile.yaml:2|--allow-command 'git push'
true|no rule denies it||--deny uname
false|network.mode: none|medium-risk.yaml|--allow-net example.test:22
false|it does not exist||
allowed: read
1
125
END
}
