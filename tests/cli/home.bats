# --home.

load ../support/harness

@test "a kept home belongs to one name, agent and level" {
  agtsbx --home cache -c 'echo kept >~/f'
  for options in '--home cache' '--home other' '--home cache -r low' '--home cache -r medium --agent-id a' ''; do
    # shellcheck disable=SC2086 # It holds several arguments.
    attempt agtsbx $options -c 'cat ~/f'
  done | xargs
  echo token >~/.npmrc
  agtsbx --home cache --ro ~/.npmrc:'~/.npmrc' -c 'cat ~/.npmrc'
  refused 'is not a name' --home ../x -- true

  expect_output <<'END'
yes ENOENT ENOENT ENOENT ENOENT
token
refused
END
}
