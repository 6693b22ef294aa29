# agtsbx mcp --keep and --sandbox: the tools of a live sandbox. tests/clients has pictures, progress and cancellation.

load ../support/harness

start_mcp() {
  mkfifo "$T/in" "$T/out"
  agtsbx mcp "$@" <"$T/in" >"$T/out" &
  mcp=$!
  exec 3>"$T/in" 4<"$T/out"
}
stop_mcp() { exec 3>&- && wait "$mcp"; }
# send TOOL ARGUMENTS: the arguments are in jq's notation.
send() { jq -nc "{jsonrpc: \"2.0\", id: 1, method: \"tools/call\", params: {name: \"$1\", arguments: ($2)}}" >&3; }
# Prints the next reply's text, and leaves the reply in $R and a handle that it has in $handle.
receive() {
  local reply
  read -r reply <&4
  echo "$reply" >"$R"
  handle=$(grep -oE '[a-z0-9-]+/[0-9]+' <<<"$(result '.result.content[-1].text')" | tail -n 1)
  jq -r '.result | (if .isError then "error: " else "" end) + ([.content[].text] | add | rtrimstr("\n"))' "$R" |
    sed -E "s|$PWD|WORKSPACE|; s|handle [a-z0-9-]+/[0-9]+|handle H|"
}
call() { send "$@" && receive; }
shell() { call run_command "{command: $(jq -n --arg text "$1" '$text')}"; }
live_names() { agtsbx ps --json | jq -r '.[].name // empty'; }

@test "a kept sandbox keeps the state of its shell and of Python, gives small replies, and stops with the server" {
  mkdir "$T/project"
  echo 'six = 6' >"$T/project/mine.py"
  start_mcp --keep -r low --workspace "$T/project"
  shell 'ls; cd /tmp; A=1; echo kept >f'
  # shellcheck disable=SC2016 # The sandbox's shell expands it.
  shell 'cat f; echo $A >&2; echo last; false'
  call run_code '{language: "python", code: "from mine import six"}'
  call run_code '{language: "python", code: "import sys; print(1, file=sys.stderr); six * 7"}'
  quietly shell 'echo hi'
  result .result
  stop_mcp
  agtsbx ps --json
  events run_finished .outcome

  expect_output <<'END'
mine.py
error: kept
1
last
Exit status: 1
Exit status: 0
1
42
{"content":[{"type":"text","text":"hi\n"}]}
[]
stopped
END
}

@test "a background command has the shell's state and a handle, and its output is read once" {
  mkfifo gate second
  mkdir sub
  start_mcp --keep -r low
  quietly shell 'cd sub; export A=1; f() { echo "in ${PWD##*/} with $A"; }'
  call run_command '{command: "read <../gate; f; read <../second; echo end; exit 3", background: true, wait: 0}'
  id=$handle
  shell 'echo >../gate; echo free'
  has_output() { call read_command "{handle: \"$id\"}" >"$T/text" && grep -q with "$T/text"; }
  await has_output
  cat "$T/text"
  quietly shell 'echo >../second'
  call read_command "{handle: \"$id\", wait: 30}"
  quietly call run_command '{command: "sleep 601", background: true, wait: 0}'
  id=$handle
  await pgrep -fx 'sleep 601'
  call kill_command "{handle: \"$id\"}"
  pgrep -fx 'sleep 601'
  call read_command '{handle: "other/1"}'
  stop_mcp

  expect_output <<'END'
It is still running. Give read_command or kill_command the handle H
free
in sub with 1
It is still running. Give read_command or kill_command the handle H
error: end
Exit status: 3
It has ended, and so has all that it started.
error: 'other/1' is not the handle of a command in this sandbox
END
}

@test "a background command says if it has a new shell, and tells of its timeout once" {
  start_mcp --keep -r low
  quietly shell 'exit'
  call run_command '{command: "sleep 603", background: true, timeout: 0.1, wait: 30}' | grep -oE 'a new one|timed out|status: .*'
  stop_mcp

  expect_output <<'END'
a new one
timed out
status: 124
END
}

@test "a command that outlasts its call goes on, and holds the shell until it ends" {
  start_mcp --keep -r low
  call run_command '{command: "until [ -e go ]; do sleep 0.05; done; A=done; echo late", wait: 0}'
  id=$handle
  shell 'echo early'
  quietly call write_file '{path: "go", content: ""}'
  call read_command "{handle: \"$id\", wait: 30}"
  # shellcheck disable=SC2016 # The sandbox's shell expands it.
  shell 'echo $A'
  quietly call run_command '{command: "sleep 602", wait: 0}'
  quietly call kill_command "{handle: \"$handle\"}"
  shell 'echo free' | tail -n 1
  stop_mcp

  expect_output <<'END'
It is still running. Give read_command or kill_command the handle H
error: Nothing was run, because the same shell or interpreter still runs the command with the handle H. Wait for that with read_command, or end it with kill_command.
late
Exit status: 0
done
free
END
}

@test "the file tools write, edit, read and list" {
  start_mcp --keep -r low
  call write_file '{path: "new/a.txt", content: "one\ntwo\none\n"}'
  chmod +x new/a.txt
  call edit_file '{path: "new/a.txt", old_text: "one", new_text: "1"}'
  call edit_file '{path: "new/a.txt", old_text: "three", new_text: "3"}'
  call edit_file '{path: "new/a.txt", old_text: "one", new_text: "one one", replace_all: true}'
  call read_file '{path: "new/a.txt", line: 2, lines: 1}'
  call read_file '{path: "new/a.txt", line: 3}'
  call read_file '{path: "new/a.txt", line: 4}'
  works test -x new/a.txt
  seq 100000 >long
  call read_file '{path: "long"}' | tail -n 2
  call list_files '{}'
  truncate -s 17M large
  call read_file '{path: "large"}'
  stop_mcp

  expect_output <<'END'
Wrote 12 bytes to WORKSPACE/new/a.txt
error: old_text is in the file more than once; add lines around it, or set replace_all
error: old_text is not in the file; it has to match exactly, with its white space
Changed 2 places in WORKSPACE/new/a.txt
two
[These are lines 2 to 2 of 3. Give line 3 to go on.]
one one
error: line is 4, but the file's last is 3
yes
6621
[These are lines 1 to 6621 of 100000. Give line 6622 to go on.]
long (588895 bytes)
new/
error: WORKSPACE/large holds more than 16 MiB, which is too much for this tool; use run_command
END
}

@test "calls that come together lose no edit, and a command sees the files that came before it" {
  echo 'a b c' >f
  start_mcp --keep -r low
  for letter in a b c; do send edit_file "{path: \"f\", old_text: \"$letter\", new_text: \"${letter^}\"}"; done
  send run_command '{command: "cat f"}'
  for _ in 1 2 3 4; do receive; done | tail -n 1
  stop_mcp

  expect_output <<<'A B C'
}

@test "the tools have only a command's rights, and a denial comes once, with advice" {
  echo secret >.env
  echo plain >plain
  start_mcp --keep -r medium
  call read_file '{path: "plain"}'
  call read_file '{path: ".env"}' | causes
  call write_file '{path: "plain", content: ""}' | causes
  call write_file '{path: "/tmp/f", content: ""}'
  shell 'az login' | grep -c -- '--allow-command az'
  result '.result.content[0].text' | grep -o 'A retry will be denied too'
  call run_command '{command: "true", timeout: 9999}' | grep -o 'is refused'
  stop_mcp

  expect_output <<'END'
plain
EACCES
EROFS
Wrote 0 bytes to /tmp/f
1
A retry will be denied too
is refused
END
}

@test "when the kept sandbox has ended, the next call starts a new one and says so once" {
  start_mcp --keep
  shell 'echo old >/tmp/f'
  agtsbx stop "$(live_names)"
  shell 'ls /tmp/f 2>/dev/null || echo gone'
  shell 'echo again'
  stop_mcp

  expect_output <<'END'
Exit status: 0
The earlier sandbox has ended, and this call ran in a new one. Its processes, variables and files in /tmp are gone.
gone
again
END
}

@test "a kept sandbox ends when its server is killed" {
  start_mcp --keep
  shell 'echo up'
  kill -KILL "$mcp"
  await listed running 0
  events run_finished .outcome

  expect_output <<'END'
up
stopped
END
}

@test "a sandbox that is refused is the call's error, and the next call tries again" {
  quietly agtsbx trust set bot 0.7
  start_mcp --keep --agent-id bot
  quietly agtsbx quarantine bot --now
  shell 'echo ran' | grep -oE '^error: The sandbox could not start|quarantined' | xargs
  quietly agtsbx release bot
  shell 'echo ran'
  stop_mcp

  expect_output <<'END'
error: The sandbox could not start quarantined
ran
END
}

@test "--sandbox uses a sandbox that exists, leaves it running, and takes no option that would change it" {
  quietly agtsbx start dev
  agtsbx exec dev -c 'echo theirs >/tmp/f'
  start_mcp --sandbox dev
  call read_file '{path: "/tmp/f"}'
  stop_mcp
  live_names
  for options in '--sandbox dev --keep' '--sandbox dev -r low' '--sandbox other' '--ttl 1h'; do
    # shellcheck disable=SC2086
    agtsbx mcp $options 2>&1 </dev/null | cut -d: -f2
  done
  rm "$T/in" "$T/out"
  start_mcp --sandbox dev
  quietly shell true
  agtsbx stop dev
  shell true | cut -d: -f1,2
  stop_mcp

  expect_output <<'END'
theirs
dev
 --sandbox goes only with --quiet and --log-level
 --sandbox goes only with --quiet and --log-level
 there is no live sandbox other
 --ttl is for a live sandbox, which `agtsbx start` makes
error: there is no live sandbox dev
END
}

@test "a bad argument is the tool's answer, and starts no sandbox" {
  start_mcp --keep
  call run_command '{command: ["true"]}'
  call run_command '{command: "cat", stdin: ""}' | cut -d';' -f1
  call run_command '{command: "true", wait: -1}'
  call run_command '{command: "true", background: "yes"}'
  call read_file '{path: "~/f"}'
  call read_file '{path: "f", line: 0}'
  call write_file '{path: "f"}'
  call edit_file '{path: "f", old_text: "", new_text: ""}'
  agtsbx ps --json
  stop_mcp

  expect_output <<'END'
error: command has to be a string
error: unknown key 'stdin'
error: wait has to be a number of seconds from 0 to 3600
error: background has to be true or false
error: path: only a shell knows ~, so give the whole path
error: line and lines have to be 1 or more
error: content is missing
error: old_text is empty; to make a file, use write_file
[]
END
}
