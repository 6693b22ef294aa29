# A run can neither read nor change agtsbx's own logs, state and configuration.

load ../support/harness

@test "a run cannot plant the usual state folder while another is in use" {
  mkdir -p ~/.local/state
  usual=~/.local/state/agtsbx
  agtsbx --rw ~/.local/state -c "touch ${usual}-other && mkdir -p $usual && touch $usual/state.db" 2>&1 | grep -o 'Permission denied'
  ls ~/.local/state/*-other $usual | grep -c state.db

  expect_output <<'END'
Permission denied
0
END
}

@test "the usual log folder stays covered when an option names another" {
  export AGTSBX_LOG_DIR=$PWD/logs
  agtsbx -- true earlier-run
  echo open >notes
  agtsbx -r low --log-dir "$T/other" -c 'cat notes logs/* | grep -c "open\|earlier-[r]un"; rm -f logs/*; mv logs moved' 2>/dev/null
  grep -l earlier-run logs/* | wc -l

  expect_output <<'END'
1
1
END
}

@test "the default log folder stays covered where it is a link" {
  mkdir -p ~/.local/state/agtsbx linked
  ln -s "$PWD/linked" ~/.local/state/agtsbx/log
  echo private >linked/old.log
  echo open >notes
  agtsbx -c 'cat notes linked/old.log' 2>/dev/null

  expect_output <<<'open'
}

@test "what the usual configuration names stays read-only when an option names another" {
  script_at alert '#!/bin/sh'
  configure "notify: {command: [$PWD/alert]}"
  echo '{}' >"$T/other.yaml"
  agtsbx -r low --config "$T/other.yaml" -c 'echo wrote >file; echo changed >>alert' 2>&1 | grep -c Read-only
  cat file alert
  configure 'no: such key'
  agtsbx --config "$T/other.yaml" -- echo ran

  expect_output <<'END'
1
wrote
#!/bin/sh
ran
END
}

@test "a run cannot change the configuration, or plant one" {
  echo 'retention: 1d' >config.yaml
  attempt agtsbx -r low --config config.yaml -c 'echo x >config.yaml'
  attempt agtsbx -r low -c ': >>config.yaml'
  mkdir ~/.config
  attempt agtsbx -r low --rw ~/.config -c "mkdir -p $HOME/.config/agtsbx && echo x >$HOME/.config/agtsbx/config.yaml"

  expect_output <<'END'
EROFS
yes
EROFS
END
}

@test "agtsbx's own files are out of reach, even under the workspace" {
  export AGTSBX_LOG_DIR=$PWD/d/log AGTSBX_STATE_DIR=$PWD/d/state AGTSBX_PROFILE_DIR=$PWD/profiles
  echo 'extends: low' >p.yaml
  agtsbx --profile p.yaml --result r.json -c 'for act in "ls d/log" "touch d/state/x" "mv d e" "touch profiles/low.yaml" \
  "rm p.yaml" "ln -sf /x r.json" "touch d/fine"; do $act >/dev/null && echo "$act"; done' 2>"$T/err"
  causes <"$T/err"
  jq -r .outcome r.json
  refused "agtsbx's logs" --log-dir . -- true

  expect_output <<'END'
touch d/fine
EACCES EACCES EBUSY EROFS EBUSY EBUSY
exited
refused
END
}
