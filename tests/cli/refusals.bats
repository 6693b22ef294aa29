# A request that is not run: what it leaves in the records, and how it is reported.
# shellcheck disable=SC2154 # `serve` sets its variables.

load ../support/harness

@test "a huge request that is refused leaves small records, whatever refuses it" {
  configure 'limits: {ring_calls_per_minute: {3: 1}}' 'actions: {asked: {ring: 3, approval: true}}' 'approvals: {timeout: 0.1}'
  serve
  quietly agtsbx quarantine b
  huge() {
    # jq 1.6 garbles a computed string that it repeats, so only literals are multiplied.
    jq -nc "def args: [range(8) | \"x\" * 120000]; def code: {language: \"bash\", code: (\"#\" * 960000)}; $2" >"$T/huge"
    submit "$1" "@$T/huge" '.error // .reason // .state'
  }
  huge "$b" '{command: args}'
  huge "$a" '{command: args, risk_level: "low"}'
  huge "$a" '{command: (["true"] + args), action: "asked"}'
  huge "$a" 'code + {action: "asked"}'
  await has_finished "$(result .id)"
  result .reason
  huge "$a" '{command: (["az"] + args)}'
  huge "$a" '{command: args}'
  huge "$a" code
  huge "$admin" '{command: args}'
  find "$AGTSBX_LOG_DIR" -type f | wc -l
  find "$AGTSBX_LOG_DIR" -size +20k | wc -l
  agtsbx audit export | awk 'length > 50000' | wc -l

  expect_output <<'END'
403 quarantined
403 beyond_ceiling
400 bad_input
202 awaiting_approval
approval_expired
200 command_denied
429 rate_limit
429 rate_limit
200 not_found
8
0
0
END
}

@test "large code can be read while it awaits approval, and is kept once it runs" {
  configure 'actions: {asked: {ring: 3, approval: true}}'
  printf 'echo ran #%100000s\n' x >code.sh
  agtsbx --agent-id a --action asked --code code.sh &
  await listed awaiting_approval 1
  cmp code.sh "$(events approval_requested .plan | grep -o 'The code is in [^ ]*' | cut -d' ' -f5)" && echo shown
  quietly agtsbx approve "$(events approval_requested .run_id)"
  wait
  cmp code.sh "$(events run_started .artifact)" && ls "$AGTSBX_LOG_DIR/artifacts" | wc -l

  expect_output <<'END'
shown
ran
1
END
}

@test "a failure that agtsbx did not foresee still gives a result" {
  agtsbx --stage s -- true
  # A record in good CBOR that lacks its fields makes the JSON library throw.
  printf '\xa1\x66format\x01' >"$AGTSBX_STATE_DIR/stages/v1/s/stage"
  sandbox --json --stage s -- true | jq -r '"\(.exit_code) \(.reason)"'
  result '.exit_code, .reason'
  agtsbx --json --dry-run --stage s -- true | jq .ok

  expect_output <<'END'
125 host_error
125 host_error
false
END
}

@test "a mistake in learn's arguments gives a result too" {
  agtsbx learn --result "$R" -- true
  result '.reason, .message'

  expect_output <<<'bad_input learn needs -o FILE; see agtsbx learn --help'
}

@test "bad input gets one line with cause and place, and nothing runs" {
  mkdir folder.py
  printf 'extends: low\nresources:\n  cpus: 2\n' >"$T/p.yaml"
  check() { refused "$1" -r low "${@:2}" -- touch ran; }
  {
    check 'did you mean --memory' --memroy 1g
    check "unknown option '--mem'" --mem 1g
    check "--memory: 'lots'" --memory lots
    check 'out of range' --timeout 0
    check '--cpu needs a value' --cpu=
    check 'it is a folder' --code folder.py
    check 'No such file' --code missing.py
    check 'add --language' --code Makefile
    check '--ro: cannot use missing' --ro missing
    check 'p.yaml:3' --profile "$T/p.yaml"
    check 'disagrees' --profile high
    check 'give one' -c true --code folder.py
    check 'takes no value' --json=yes
    check 'needs --trust-score' --consensus
    refused 'no command'
    refused 'put it after --' touch ran
    refused 'needs a value' --timeout
  } | uniq -c | xargs
  ls

  expect_output <<'END'
17 refused
folder.py
END
}
