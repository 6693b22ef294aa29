# Planning can be ended, and its work stays in proportion to its input.

load ../support/harness

# slowly OPTION...: plans a walk of the workspace that takes half a minute with 150 folders, since each listing is delayed.
slowly() {
  strace -qq -o "$T/calls" -e trace=getdents64 -e inject=getdents64:delay_exit=100000 \
    bash -c 'echo $$ >"$T/pid"; exec "$@"' - agtsbx --hide '**/key' "$@" -- echo ran
}

@test "a signal ends a run that is being planned, with its records written" {
  needs strace
  mkdir d{1..150}
  slowly --result "$R" &
  await grep -r started "$AGTSBX_LOG_DIR"
  kill "$(cat "$T/pid")"
  wait $!
  echo $?
  result '.outcome, .reason'
  grep -h ^Outcome "$AGTSBX_LOG_DIR"/*
  events run_refused .reason

  expect_output <<'END'
143
killed cancelled
Outcome: killed (cancelled)
cancelled
END
}

@test "the timeout ends a run that is being planned, and costs its agent nothing" {
  needs strace
  mkdir d{1..150}
  slowly --result "$R" --timeout 1 -r low --agent-id a
  echo $?
  result '.outcome, .reason, (.message | test("being planned"))'
  agent a .score
  exit_status slowly --timeout 1 --dry-run

  expect_output <<'END'
124
timeout wall_time true
0.5
124
END
}

@test "a profile that never arrives does not keep a run from ending" {
  mkfifo "$T/never.yaml"
  exit_status timeout -s KILL 20 agtsbx --timeout 1 --profile "$T/never.yaml" -- true
  agtsbx --profile <(
    sleep 0.2
    echo 'extends: low'
  ) -- echo ran

  expect_output <<'END'
124
ran
END
}

@test "one walk serves all patterns" {
  needs strace
  mkdir -p d{1..5}/e{1..4}
  echo private >d3/e2/x17
  echo open >d3/e2/y
  listings() {
    strace -qq -o "$T/calls" -e trace=getdents64 agtsbx --dry-run "$@" -- true >/dev/null
    wc -l <"$T/calls"
  }
  echo $(($(listings $(seq -f '--hide=**/x%g' 100)) - $(listings '--hide=**/x1')))
  agtsbx $(seq -f '--hide=**/x%g' 100) -c 'cat d3/e2/*' 2>&1

  expect_output <<'END'
0
cat: d3/e2/x17: Permission denied
open
END
}

@test "a pattern with many ** hides what it matches" {
  deep=$(printf 'd/%.0s' {1..50})
  mkdir -p "$deep"
  echo private >"${deep}key"
  echo open >"${deep}readme"
  timeout -s KILL 20 agtsbx --hide "$(printf '**/*/%.0s' {1..20})key" -c "cd $deep; cat key readme" 2>&1
  refused 'too long' --hide "$(printf '*/%.0s' {1..3000})" -- true

  expect_output <<'END'
cat: key: Permission denied
open
refused
END
}

@test "many variables and many options for them take no quadratic time" {
  needs python3
  # The bound is on processor time, which other load does not change.
  python3 -c 'import os, resource
resource.setrlimit(resource.RLIMIT_CPU, (4, 4))
os.environ.update({f"V_{n}": "" for n in range(20000)})
os.execvp("agtsbx", ["agtsbx", "-eV_1=set", *["-eV_*"] * 20000, "-eV_2=set", "--", "printenv", "V_1", "V_2"])' | paste -sd ,

  expect_output <<<',set'
}
