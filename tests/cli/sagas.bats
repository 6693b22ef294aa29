# Sagas.

load ../support/harness

@test "steps run in dependency order, each under its agent's ring" {
  write_saga 'id: c, run: echo c >>trail, depends_on: [b]' 'id: a, run: [sh, -c, echo a >>trail]' 'id: b, run: echo b >>trail, depends_on: a, check: grep -q b trail'
  agtsbx saga check "$T/saga.yaml" --json | jq -c .order
  saga_states run "$T/saga.yaml"
  xargs <trail
  agtsbx audit list --json --trace-id "$(agtsbx saga show demo --json | jq -r .trace_id)" | grep -c run_finished
  printf 'name: rings\nsteps:\n  - {id: a, agent: new, run: python3 -V, retries: 3, action_id: file.write}\n' >"$T/saga.yaml"
  agtsbx saga run "$T/saga.yaml" --json | jq -c '.steps[] | [.attempts, (.message | test("needs ring 2"))]'
  write_saga 'id: a, agent: a, run: touch made'
  for score in 0.1 0.6; do
    quietly agtsbx trust set a $score
    saga_states run "$T/saga.yaml"
  done

  expect_output <<'END'
[["a"],["b"],["c"]]
completed committed committed committed
a b c
4
[1,true]
failed failed
completed committed
END
}

@test "a step's profile is beside the saga, however its ending is spelled" {
  echo 'extends: medium' >"$T/step.YAML"
  echo 'extends: low' >step.YAML
  echo '{id: demo, steps: [{id: a, profile: step.YAML, run: [touch, made]}]}' >"$T/saga.yaml"
  saga_states run "$T/saga.yaml"
  works test -e made

  expect_output <<'END'
failed failed
no
END
}

@test "an undo that fails or is missing escalates, and the others are still undone" {
  configure "notify: {command: [sh, -c, 'cat >>$T/alerts']}"
  write_saga 'id: a, run: "true", undo: echo a >>undone' 'id: b, run: "true", undo: test -e mended, retries: 1' 'id: c, run: sleep 30, timeout: 200ms' 'id: d, run: "true"'
  saga_states run "$T/saga.yaml"
  jq -r 'select(.kind == "saga_escalated").message' "$T/alerts" | grep -c 'undo b$'
  touch mended
  saga_states resume demo
  cat undone
  exit_status agtsbx saga resume demo
  write_saga 'id: a, run: "true"' 'id: b, run: "true", check: "false", checkpoint_goal: it works'
  agtsbx saga run "$T/saga.yaml" --json | jq -r '.state, .steps[].message'

  expect_output <<'END'
escalated compensated compensation_failed failed pending
1
failed compensated compensated failed pending
a
1
escalated
it has no undo
'it works' is not proved: it exited with 1
END
}

@test "a fan-out's steps run at the same time, under its policy" {
  meet='touch $0; until [ -e a -a -e b ]; do sleep 0.05; done'
  fan() {
    rm -f a b
    write_saga "id: a, run: [sh, -c, '$meet', a], undo: 'true', timeout: 20" "id: b, run: [sh, -c, '$meet; $2', b], undo: 'true', timeout: 20" \
      "id: c, run: '$3', undo: 'true'" 'id: z, run: "true", depends_on: [a, c]' " fan_outs: [{policy: $1, branch_step_ids: [a, b, c]}]"
    saga_states run "$T/saga.yaml"
  }
  fan all_must_succeed true true
  fan quorum true false
  fan best-effort false false
  fan any_must_succeed false true
  fan 'quorum, quorum: 3' true false | cut -d' ' -f1,4,5
  write_saga 'id: slow, run: sleep 60; touch late' 'id: bad, run: "false"' ' fan_outs: [{policy: fail-fast, steps: [slow, bad]}]'
  saga_states run "$T/saga.yaml"

  expect_output <<'END'
completed committed committed committed committed
completed committed committed failed committed
completed committed failed failed committed
completed committed failed committed committed
failed failed pending
failed failed failed
END
}

@test "a killed agent's step goes to its substitute, or else the saga is undone" {
  for id in main spare; do quietly agtsbx trust set $id 0.9; done
  for substitute in ', substitute: spare' ''; do
    rm -f once
    write_saga 'id: a, run: "true", undo: "true"' "id: b, agent: main, retries: 3, run: 'test -e once || { touch once; sleep 30; }'$substitute"
    saga_states run "$T/saga.yaml" &
    await ls once
    quietly agtsbx kill main
    wait
  done
  events run_started .agent_id

  expect_output <<'END'
completed committed committed
failed compensated failed
anonymous main spare anonymous main anonymous
END
}

@test "resume repeats no committed step, wherever the saga was killed" {
  needs strace
  step() { echo "id: $1, run: echo $1 >>trail, undo: echo undo-$1 >>trail, check: grep -q $1 trail"; }
  write_saga "$(step a)" "$(step b)" 'id: c, run: "false"'
  for call in write fdatasync wait4; do
    for ((n = 1; ; n++)); do
      rm -rf trail "$AGTSBX_STATE_DIR"
      touch trail
      strace -qq -o "$T/calls" -e trace=$call -e inject=$call:signal=KILL:when=$n agtsbx saga run "$T/saga.yaml" >/dev/null 2>&1
      grep -q SIGKILL "$T/calls" || break
      [ "$(agtsbx saga list --json)" = '[]' ] || echo "$(saga_states resume demo): $(awk '!/^undo/ || !seen[$0]++' trail | xargs)"
    done
  done | sort -u

  expect_output <<<'failed compensated compensated failed: a b undo-b undo-a'
}

@test "an interrupted saga resumes as it was written, and only once at a time" {
  write_saga 'id: a, run: echo a >>trail' "id: b, run: 'echo >saga.yaml; test -e once || { touch once; sleep 30; }; echo b >>trail'"
  cp "$T/saga.yaml" .
  agtsbx saga run saga.yaml >/dev/null &
  await ls once
  exit_status agtsbx saga resume demo
  kill $!
  wait $!
  echo $?
  cmp saga.yaml "$T/saga.yaml"
  agtsbx saga list --json | jq -c '.[] | [.state, .interrupted]'
  echo broken >saga.yaml
  printf '{"step":"b","sta' >>"$(echo "$AGTSBX_STATE_DIR"/sagas/v1/*)/journal"
  (
    cd /
    saga_states resume demo
  )
  xargs <trail
  saga_states show demo
  configure ""
  refused 'takes no --config' saga resume demo --config "$T/config.yaml"

  expect_output <<'END'
1
143
["running",true]
completed committed committed
a b
completed committed committed
refused
END
}

@test "API steps are POSTed with a key that stays the same" {
  needs curl
  python3 "$CHECKOUT/tests/support/saga_api.py" "$T/posts" >"$T/port" 2>/dev/null &
  await test -s "$T/port"
  url=http://127.0.0.1:$(cat "$T/port")/v1/
  write_saga 'id: a, execute_api: /flaky, undo_api: /undo, retries: 1' 'id: b, execute_api: /broken'
  refused 'need --base-url' saga run "$T/saga.yaml"
  saga_states run "$T/saga.yaml" --base-url "$url"
  uniq -c "$T/posts" | sed 's/@[0-9a-f]*//' | xargs -L1
  write_saga 'id: a, execute_api: /deploy, action_id: deploy.x'
  saga_states run "$T/saga.yaml" --base-url "$url"
  grep -c deploy "$T/posts"
  kill $!

  expect_output <<'END'
refused
failed compensated failed
2 /v1/flaky demo:a:execute
1 /v1/broken demo:b:execute
1 /v1/undo demo:a:undo
failed failed
0
END
}

@test "a mistake is reported with its line before anything runs" {
  mistake() {
    write_saga 'id: a, run: touch ran' "${@:2}"
    refused "$1" saga run "$T/saga.yaml"
  }
  {
    mistake 'yaml:4: a cycle: b -> c -> b' 'id: b, run: x, depends_on: [c]' 'id: c, run: x, depends_on: [a, b]'
    mistake 'yaml:4: a cycle: b -> b' 'id: b, run: x, depends_on: [b]'
    mistake 'yaml:4: b depends on the unknown step' 'id: b, run: x, depends_on: [aa]'
    mistake 'yaml:4: the id a is repeated' 'id: a, run: x'
    mistake 'yaml:4: retries' 'id: b, run: x, retries: 11'
    mistake 'yaml:4: timeout' 'id: b, run: x, timeout: -1'
    mistake "yaml:4: unknown key 'udno'" 'id: b, run: x, udno: y'
    mistake 'yaml:4: the step has no run' 'id: b'
    mistake 'not a path' 'id: b, execute_api: /a/../b'
    mistake "yaml:4: steps: the step 'z' is unknown" ' fan_outs: [{steps: [a, z]}]'
    mistake 'at the same time' 'id: b, run: x, depends_on: a' ' fan_outs: [{steps: [a, b]}]'
  } | uniq -c | xargs
  ls

  expect_output <<<'11 refused'
}

@test "a saga can write to a stage, and a terminal shows its progress" {
  write_saga 'id: a, run: echo a >f' 'id: b, run: grep -q a f'
  open_terminal
  enter "agtsbx saga run $T/saga.yaml --stage s"
  await shows 'is completed'
  shows '\[1/2\] .*s b executing' | wc -l
  ls
  quietly agtsbx stage commit s
  cat f

  expect_output <<'END'
1
a
END
}
