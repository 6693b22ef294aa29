# Terminals, driven through tmux.

load ../support/harness

@test "the command gets a private terminal that follows the caller's size" {
  open_terminal
  script_at size 'trap "stty size; exit" WINCH' 'echo "on $(tty) $(stty size)"' 'while :; do sleep 0.1; done'
  enter 'agtsbx -- sh size'
  see '^on .*'
  in_tmux resize-window -x 90 -y 30
  see '^30 90'

  expect_output <<'END'
on /dev/pts/0 50 100
30 90
END
}

@test "Ctrl-C ends the command and the caller's loop" {
  open_terminal
  enter 'for i in 1 2; do agtsbx -c "echo round-$i; sleep 30"; done'
  see '^round-1'
  keys C-c
  enter 'echo status=$?'
  see 'status=[0-9]+'
  shows '^round-2'

  expect_output <<'END'
round-1
status=130
END
}

@test "Ctrl-Z stops everything in the sandbox, and fg goes on" {
  open_terminal
  script_at count 'setsid sh -c "while :; do echo >>ticks; sleep 0.02; done" &' 'read -r line; echo "got $line"'
  enter 'agtsbx -r low -- sh count'
  await ls ticks
  keys C-z
  see 'Stopped'
  sleep 0.3
  before=$(wc -l <ticks)
  sleep 0.3
  echo $(($(wc -l <ticks) - before))
  enter fg
  enter word
  see '^got word'

  expect_output <<'END'
Stopped
0
got word
END
}

@test "lines are read and echoed once, and what is typed ahead is left for the shell" {
  open_terminal
  enter 'agtsbx -c "echo ready; sleep 1"'
  see '^ready'
  enter 'echo ahead-$((1 + 1))'
  see '^ahead-2'
  enter 'agtsbx -c "echo reading; wc -l"'
  see '^reading'
  enter one
  enter two
  keys C-d
  see '^2$'
  screen | grep -c '^one'
  enter 'agtsbx -- python3 -c "import select; print(\"polling\"); select.select([0], [], []); print(input() * 2)"'
  see '^polling'
  enter ab
  see '^abab'

  expect_output <<'END'
ready
ahead-2
reading
2
1
polling
abab
END
}

@test "an interactive shell has job control" {
  open_terminal
  enter "agtsbx -r low -e 'PS1=inner> ' -- bash --norc"
  see '^inner>'
  enter 'sh -c "echo sleeping; sleep 30"'
  see '^sleeping'
  keys C-z
  see Stopped
  # Bash will not exit while it takes a job for stopped, and `wait` does not wait for such a one.
  enter 'kill -KILL %1; disown -a; exit 6'
  await shows '^exit'
  await shows '^outer> *$'
  enter 'echo status=$?'
  see 'status=[0-9]+'

  expect_output <<'END'
inner>
sleeping
Stopped
status=6
END
}

@test "vim edits, suspends and comes back" {
  needs vim
  open_terminal
  enter 'agtsbx -r low -- vim -u NONE note'
  await shows '^~'
  keys i h e l l o Escape
  await shows '^hello'
  keys C-z
  see Stopped
  enter fg
  await shows '^~'
  enter ':wq'
  await ls note
  cat note

  expect_output <<'END'
Stopped
hello
END
}

@test "a Python prompt works at every level, and a password is not shown" {
  open_terminal
  enter 'agtsbx -r high -- python3 -q'
  await shows '^>>>'
  enter '6 * 7'
  see '^42'
  enter 'import getpass; len(getpass.getpass())'
  await shows '^Password'
  enter hunter2
  see '^7'
  shows hunter2
  keys C-d
  await shows '^outer> *$'
  grep -cm1 '^| .*42' "$T"/log/*

  expect_output <<'END'
42
7
1
END
}

@test "the caller's modes come back on every kind of exit" {
  open_terminal
  script_at modes 'before=$(stty -g)' \
    'for ending in exit "sleep 30" "kill -KILL \$\$"; do' \
    '  agtsbx -q --timeout 1 -c "stty raw -echo; echo; sleep 0.2; $ending"; [ "$(stty -g)" = "$before" ] && kept=$kept+' \
    'done; echo "kept$kept"'
  enter 'sh modes'
  see 'kept[+]*$'

  expect_output <<<'kept+++'
}

@test "the command cannot type into the caller's shell" {
  open_terminal
  script_at inject 'import fcntl, termios' 'for byte in b"touch typed\n": fcntl.ioctl(0, termios.TIOCSTI, bytes([byte]))'
  enter 'agtsbx -r low -- python3 inject; echo done-$?'
  see '^done-1'
  see 'denied the system call ioctl'
  ls

  expect_output <<'END'
done-1
denied the system call ioctl
inject
END
}

@test "a run in the background or in a pipeline leaves the keyboard alone" {
  open_terminal
  enter 'agtsbx -c "echo behind; cat" &'
  see 'behind$'
  enter 'echo front-$((1 + 1))'
  see '^front-2'
  enter 'kill %1'
  enter 'agtsbx -c "echo piped; sleep 3" | { read -r a; echo "$a"; read -r b </dev/tty; echo "$a+$b"; }'
  await shows '^piped'
  enter typed
  see '^piped.typed'

  expect_output <<'END'
behind
front-2
piped+typed
END
}

@test "a failure with a read-only workspace gets a hint, on a terminal only" {
  agtsbx -- touch f 2>&1 | grep -c -- --workspace-mode
  open_terminal
  enter 'agtsbx -- touch f'
  see 'the workspace was read-only'

  expect_output <<'END'
0
the workspace was read-only
END
}
