# --dry-run.

load ../support/harness

@test "a dry run says where each value came from, and changes nothing" {
  plan '.risk_level, .ring, .limits.memory_bytes, .limits.cpu, .limits.timeout_seconds, .origins.memory_bytes, .layers.seccomp' \
    --memory 1.5g --cpu unlimited --home cache --out out --result r.json
  agtsbx --dry-run --timeout 90 -- az | grep -cE '^  (time +90s +--timeout|memory +256m +medium-risk.yaml:[0-9]+|denied `az`.*)$'
  find . "$T" ~ -mindepth 1 | wc -l

  expect_output <<'END'
medium 2 1610612736 null 120 --memory enforced
3
0
END
}

@test "a dry run refuses the same output paths as a run, and makes nothing" {
  both() {
    cd "$(mktemp -d "$T/try.XXXX")" || exit
    touch file
    mkdir folder closed
    chmod 555 closed
    ln -s "$T" link
    echo true >code.sh
    before=$(describe_tree)
    dry=$(exit_status agtsbx --dry-run "$@" --code code.sh)
    [ "$before" = "$(describe_tree)" ] || echo "changed by: $*"
    real=$(exit_status agtsbx "$@" --code code.sh)
    [ "$dry" = "$real" ] && echo "$real" || echo "$dry and $real for: $*"
  }
  for option in --result --output-file; do
    for path in new file /dev/null /dev/stderr folder missing/new file/new link/new code.sh /dev/fd/77 /proc/new; do both $option $path; done | xargs
  done
  for option in --out --log-dir; do
    for path in new/deep folder file file/sub link/new /proc/new "new/$(printf %300s '' | tr ' ' x)"; do both $option "$path"; done | xargs
  done
  {
    both --log-dir new --output-file new/f
    both --out new --result new/f
    both --out same --result same
    both --out "$AGTSBX_STATE_DIR/out"
    AGTSBX_STATE_DIR=file/state both --agent-id a
  } | xargs
  for option in --result --out --log-dir; do both $option closed/new; done | grep -c for:

  expect_output <<'END'
0 0 0 0 125 125 125 125 125 125 125
0 0 0 0 125 125 125 125 125 125 125
0 0 125 125 125 125 125
0 0 125 125 125 125 125
0 125 125 125 125
0
END
}

@test "a dry run refuses a stage that is full" {
  agtsbx --stage s -- sh -c 'head -c 100000 /dev/zero >f'
  refused 'holds more than' --stage s --storage 50k -- true
  refused 'holds more than' --dry-run --stage s --storage 50k -- true
  exit_status agtsbx --dry-run --stage s -- true

  expect_output <<'END'
refused
refused
0
END
}

@test "a refused dry run answers in JSON" {
  for options in '-r high --rw .' '--memory lots' '--out /dev/null/sub'; do
    # shellcheck disable=SC2086 # It holds several arguments.
    agtsbx --dry-run $options --json -- true >"$R"
    echo $? "$(result '.ok, .outcome, .reason, .obstacle == .message')"
  done

  expect_output <<'END'
125 false refused ring_breach true
125 false refused bad_input true
125 false setup_failed host_error true
END
}
