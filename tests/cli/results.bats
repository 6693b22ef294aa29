# What a run reports: its exit status, result, summary and debug log.

load ../support/harness

@test "each ending has its status and its outcome" {
  ending() {
    sandbox "$@" 2>/dev/null
    echo $? "$(result '.exit_code, .outcome, .reason, .signal')"
  }
  touch plain
  script_at orphan '#!/no/such/shell'
  ending -c 'exit 125'
  ending -c 'kill -SEGV $$'
  ending -- nothing
  ending -- ./orphan
  ending -- ./plain
  ending --ring 0 -- true
  ending --memory lots -- true

  expect_output <<'END'
125 125 exited null null
139 139 signalled null 11
127 127 setup_failed not_found null
127 127 setup_failed not_found null
126 126 setup_failed not_executable null
125 125 refused ring_breach null
125 125 refused bad_input null
END
}

@test "a run that goes well says nothing, and leaves one private summary" {
  sandbox --agent-id "did:$(printf 'x%.0s' {1..250})" -r low -- true 2>&1 | wc -c
  ls "$T/log" | grep -cE '^low-risk_did:x{60}_[0-9]{8}_[0-9]{6}_[0-9]{6}\.log$'
  stat -c %a "$(result .log_file)"
  tail -16 "$T"/log/* | cut -c1-18 | sed -E 's/(Timestamp|Usage|Duration):.*/\1/'

  expect_output <<'END'
0
1
600
==================
Execution Summary
==================
Agent ID: did:xxxx
Risk Level: low
Language: -
Code File: -
Exit Code: 0
Duration
Timestamp
Ring: 2
Command: true
Outcome: exited
Denials: 0
Usage
==================
END
}

@test "refused, killed and simultaneous runs each leave a summary" {
  agtsbx -r high --rw . -- true
  agtsbx --timeout 100ms -- sleep 20
  for _ in $(seq 20); do agtsbx -- true & done
  wait
  grep -h '^Outcome' "$T"/log/* | sort | uniq -c | xargs

  expect_output <<<'20 Outcome: exited 1 Outcome: refused (ring_breach) 1 Outcome: timeout (wall_time)'
}

@test "if the summary cannot be written, nothing runs" {
  touch "$T/file"
  refused 'write the summary' -r low --log-dir "$T/file/log" -- touch ran
  ls | wc -l

  expect_output <<'END'
refused
0
END
}

# bats test_tags=root
@test "a full disk under the logs keeps the command from starting" {
  mkdir "$T/log"
  mount -t tmpfs -o size=4k none "$T/log"
  head -c 4096 /dev/zero >"$T/log/filler"
  refused 'No space left' -r low -- touch ran
  ls | wc -l

  expect_output <<'END'
refused
0
END
}

# bats test_tags=plain-user
@test "a plain user's summary goes to the state folder" {
  unset AGTSBX_LOG_DIR
  sandbox -- true
  dirname "$(result .log_file)" | sed "s|$HOME|~|"

  # shellcheck disable=SC2088 # The tilde is what sed printed.
  expect_output <<<'~/.local/state/agtsbx/log'
}

@test "text from the command cannot forge a line or drive a terminal" {
  sandbox -r high -c 'evil=$(printf "\033[2J\377\nExit Code: 77"); echo "$evil"; az "$evil"' 2>"$T/err" >/dev/null
  cat "$T/err" "$T"/log/* "$R" | LC_ALL=C grep -caE $'\033|\377|^Exit Code: 77'
  wc -l <"$T/err"
  grep -c '^| Exit Code: 77' "$T"/log/*
  result '.denials[0].argv[1] | endswith("\nExit Code: 77")'

  expect_output <<'END'
0
1
1
true
END
}

@test "output is recorded where the profile asks, up to a cap" {
  sandbox -- echo printed-by-$((6 * 7)) >/dev/null
  grep -c '^| printed' "$(result .log_file)"
  sandbox -r high -c 'yes 0123456789abcde | head -c 3000000' | wc -c
  grep -cE '^(\| 0123|Output \(cut\))' "$(result .log_file)"

  expect_output <<'END'
0
3000000
65537
END
}

@test "--json holds the output, and --output-file copies it" {
  agtsbx --json -c 'echo out; echo err >&2; exit 2' 2>&1 | jq -c '[.schema, .exit_code, .stdout, .stderr, .stdout_truncated]'
  agtsbx --json -- head -c 2000000 /dev/zero | jq -c '[(.stdout | length), .stdout_truncated]'
  agtsbx --output-file copy -c 'echo out; echo err >&2' 2>&1 | cat - copy | xargs
  agtsbx --result /dev/stdout -- true | jq -r .outcome

  expect_output <<'END'
[1,2,"out\n","err\n",false]
[1048576,true]
out err out err
exited
END
}

@test "--debug gives the time of each step, init's too" {
  agtsbx --debug -- true 2>&1 | sed -nE 's/^agtsbx: +[0-9]+\.[0-9]{3} ms  //p' | grep -E 'plan|root|filter|removed'
  agtsbx --log-level info -- true 2>&1 | grep -c ' ms  '

  expect_output <<'END'
plan made
init: root built
init: filter loaded
sandbox removed
0
END
}
