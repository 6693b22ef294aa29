# Terminals of commands in a live sandbox, and live sandboxes under the OCI and gVisor back ends.

load ../support/harness

@test "shell says that it is inside, has job control, and ends its own sandbox" {
  open_terminal
  enter 'agtsbx shell --timeout 60'
  see '^\(agtsbx box-' | cut -c1-12
  enter 'echo "on $(tty) $(stty size)"'
  see '^on .*'
  enter 'sleep 370'
  await pgrep -fx 'sleep 370'
  keys C-z
  see 'Stopped'
  enter 'disown %1; exit 4'
  await listed running 0
  enter 'echo status=$?'
  see 'status=[0-9]+'

  expect_output <<'END'
(agtsbx box-
on /dev/pts/0 50 100
Stopped
status=4
END
}

# terminal_of_exec OPTION...
terminal_of_exec() {
  open_terminal
  start_live "$@"
  script_at size 'trap "stty size" WINCH' 'echo "size $(stty size)"' 'read -r line; echo "got $line"' 'while :; do sleep 0.1; done'
  enter 'agtsbx exec box -- sh size'
  see '^size .*'
  enter word
  see '^got word'
  keys C-c
  await has_no_command
  enter 'echo status=$?'
  see 'status=[0-9]+'
}
has_no_command() { agtsbx ps --json | jq -e '.[0].commands == []'; }

@test "exec gives a private terminal, and Ctrl-C ends only the command" {
  terminal_of_exec
  enter 'agtsbx exec box -c "echo first; read -r line; echo then \$line"'
  see '^first'
  keys C-z
  see Stopped
  enter fg
  enter again
  see '^then again'

  expect_output <<'END'
size 50 100
got word
status=130
first
Stopped
then again
END
}

# What every back end has to do for a live sandbox.
under_engine() {
  terminal_of_exec --backend "$1" --max-processes 8
  # shellcheck source=tests/support/live-task.sh
  source "$CHECKOUT/tests/support/live-task.sh"
  live_task
  agtsbx stop box --json | jq -r .outcome
  expect_output <<END
size 50 100
got word
status=130
$live_task_output
stopped
END
}

@test "a live sandbox under an OCI runtime" {
  needs runc
  under_engine oci
}

@test "a live sandbox under gVisor" {
  needs runsc
  under_engine gvisor
}
