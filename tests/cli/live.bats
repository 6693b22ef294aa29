# Live sandboxes: start, exec, logs, kill and stop.

load ../support/harness

@test "files, HOME and processes last from one command to the next, and end with stop" {
  start_live -r low --result "$T/sandbox.json"
  inside -c 'echo kept >/tmp/f; echo home >~/f; sleep 301 & echo $! >/tmp/pid'
  inside -c 'cat /tmp/f ~/f; kill -0 "$(cat /tmp/pid)" && echo alive'
  result '.sandbox, .command_id'
  agtsbx ps --json | jq -c '.[] | [.name, [.commands[] | .id, .state]]'
  agtsbx stop box
  echo "stopped $?"
  works pgrep -fx 'sleep 301'
  jq -c '[.outcome, .reason, .exit_code]' "$T/sandbox.json"
  grep -h '^Outcome' "$AGTSBX_LOG_DIR"/*.log
  refused 'no live sandbox box' exec box -- true
  refused 'no live sandbox box' stop box
  find "$AGTSBX_STATE_DIR"/{sandboxes,running} ! -type d

  expect_output <<'END'
kept
home
alive
box box/2
["box",["box/1","background"]]
stopped 0
no
["stopped","manual",0]
Outcome: stopped (manual)
refused
refused
END
}

@test "a command has its own streams, folder, variables and status" {
  start_live -e SHARED=start
  echo in | inside -c 'cat; echo err >&2; exit 7' 2>"$T/err"
  echo "$? $(cat "$T/err")"
  inside -c 'echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr' 2>&1 | paste -sd ' '
  OWN=passed inside -e OWN -e SET=a=b --workdir /tmp -c 'echo $SHARED $OWN $SET $PWD'
  inside -c 'echo "[$OWN]"; test -c /dev/stdin && echo null'
  printf 'one\ntwo\n' >"$T/lines"
  { inside -c 'read -r line; echo "$line"'; cat; } <"$T/lines"
  inside --json -c 'echo out; kill -SEGV $$' 2>/dev/null | jq -c '[.stdout, .outcome, .exit_code, .signal]'
  inside -- yes | head -n 1
  echo "${PIPESTATUS[0]}"
  head -c 3000000 /dev/urandom >"$T/blob"
  inside --output-file "$T/copy" -- cat <"$T/blob" | cat >"$T/piped"
  cmp "$T/blob" "$T/piped" && cmp "$T/blob" "$T/copy" && echo same
  inside -- no-such-program 2>&1
  echo $?
  refused "cannot enter '/nowhere'" exec box --workdir /nowhere -- true
  inside -- echo lost >/dev/full 2>"$T/err"
  echo "$? $(causes <"$T/err")$(grep -c 'No space' "$T/err")"

  expect_output <<'END'
in
7 err
1 2 3 4
start passed a=b /tmp
[]
null
one
two
["out\n","signalled",139,11]
y
141
same
agtsbx: 'no-such-program': command not found
127
refused
125 1
END
}

@test "what would change the sandbox, or has no meaning, is refused with its cause" {
  start_live --timeout 5 --profile "$(profile 'environment: {restricted_env: [FIXED]}')"
  refused 'give it to `agtsbx start`' exec box --rw "$T" -- true
  refused 'this sandbox allows 5s' exec box --timeout 6 -- true
  refused restricted_env exec box -e FIXED=1 -- true
  refused 'after --' exec box true
  refused 'no command was given' exec box
  refused 'needs -c or --code' exec box --context c -- true
  refused 'running already' start box
  refused 'is not a name' start ../box
  refused 'no command' start other -- true
  refused 'PID namespace' start other --backend landlock
  refused 'is for a live sandbox' --ttl 5 -- true
  refused 'started already' shell box --memory 1g
  agtsbx exec gone --json -- true 2>/dev/null | jq -c '[.outcome, .reason]'
  agtsbx start --dry-run --json | jq -c '.limits | [.ttl_seconds, .idle_timeout_seconds]'
  inside -- echo still
  agtsbx stop box
  start_live --profile "$(profile 'execution: {shell_access: false}')"
  refused shell_access exec box -c true

  expect_output <<'END'
refused
refused
refused
refused
refused
refused
refused
refused
refused
refused
refused
refused
["refused","no_sandbox"]
[86400,3600]
still
refused
END
}

@test "each denial belongs to the command that caused it" {
  start_live --deny 'git push'
  inside -c 'mkfifo /tmp/go; (read -r </tmp/go; az login; echo >/tmp/go) &'
  inside -c 'echo >/tmp/go; read -r </tmp/go'
  result '.denials'
  inside -- curl example.test 2>&1 | cut -d' ' -f1-4
  result '.exit_code, .reason, .denials[0].argv'
  inside -c 'git push; exit 0' 2>&1 | grep -c '^agtsbx: '
  inside -q --fail-on-denial -c 'git push 2>/dev/null; exit 0'
  echo $?
  agtsbx logs box box/1 2>&1 | grep -c 'agtsbx: .*az'
  agtsbx stop box --json | jq -c '[.denials[].subject] | unique'

  expect_output <<'END'
[]
agtsbx: denied `curl example.test`
126 command_denied ["curl","example.test"]
1
126
1
["az","curl","git"]
END
}

@test "ring 3 and --only hold for each command" {
  start_live -r high
  for _ in 1 2; do
    inside -q -- python3 -c 'import os
try: os.execv("/usr/bin/id", ["id"])
except OSError as error: print(error.strerror)'
  done
  inside -q -c 'echo tool | cat; python3 -c 1 2>/dev/null; echo $?'
  echo 'import socket' | inside -q --language python --code - 2>/dev/null
  result '.exit_code, .denials[0].kind'
  agtsbx stop box
  grep -c '^| tool$' "$AGTSBX_LOG_DIR"/high*.log

  start_live --only cat
  exit_status inside -- cat /dev/null
  exit_status inside -- id
  inside -q -c 'cat /dev/null && /usr/bin/id 2>/dev/null; echo $?'

  expect_output <<'END'
Permission denied
Permission denied
tool
126
1 module
1
0
126
126
END
}

@test "code runs beside its neighbours, from a file or from standard input" {
  needs rustc
  echo 'name = "neighbour"' >other.py
  echo 'import other, sys; print(other.name, sys.argv[1:])' >main.py
  echo 'echo "outside $1"' >"$T/outside.sh"
  start_live -r low
  inside --code main.py -- a
  inside --code "$T/outside.sh" -- b
  echo 'fn main() { println!("compiled"); }' | inside --language rust --code -
  inside -c 'echo "echo made inside" >/tmp/bare; chmod +x /tmp/bare'
  inside -- /tmp/bare
  inside -c 'ls -A /tmp /.agtsbx/jobs'

  expect_output <<'END'
neighbour ['a']
outside b
compiled
made inside
/.agtsbx/jobs:

/tmp:
bare
END
}

@test "a timeout, a signal and a dead client end one command with all that it started" {
  start_live
  agtsbx exec box --detach -- sleep 310 >/dev/null
  inside -q --timeout 0.3 -c 'trap "" TERM; setsid sleep 311 & (sleep 312 &); sleep 313'
  result '.exit_code, .outcome'
  sleepers
  inside -c 'trap "echo got TERM; exit 3" TERM; echo ready; while :; do sleep 0.05; done' >"$T/out" &
  await grep -q ready "$T/out"
  pkill -TERM -P $! agtsbx
  wait $!
  echo "$? $(tail -n 1 "$T/out")"
  agtsbx exec box -c 'setsid sleep 314 & sleep 315' &
  await pgrep -fx 'sleep 315'
  kill -KILL $!
  await test_gone
  sleepers
  events command_finished 'select(.reason == "cancelled") | .exit_code'

  expect_output <<'END'
124 timeout
310
3 got TERM
310
137
END
}
test_gone() { [[ $(sleepers) == 310 ]]; }

@test "a process that keeps forking and leaving its group does not outlive its timeout" {
  start_live -r low --network none
  inside -c 'for i in $(seq 40); do sleep 316 & done'
  inside -q --timeout 0.2 -- perl -MPOSIX -e '$SIG{TERM} = "IGNORE"; $end = time + 8;
    if (fork) { sleep 9; exit } while (time < $end) { setsid; fork and _exit 0 } open F, ">/tmp/survived"'
  result .outcome
  inside -c 'ls /tmp; ps -eo stat,comm | grep -c "^S.* sleep"; pgrep perl'

  expect_output <<'END'
timeout
40
END
}

@test "standard input that a command does not read stays the caller's, also from what it leaves running" {
  start_live
  printf 'one\ntwo\nthree\n' | { inside -- true; inside -c 'read -r line; echo "got $line"'; cat; }
  { await test -e "$T/returned" >&2; echo later; } | { inside -c 'cat <&0 >/tmp/stolen &'; touch "$T/returned"; sleep 0.2; cat; }
  inside -- cat /tmp/stolen
  printf 'secret\nrest\n' >"$T/file"
  { read -r _; inside -c 'printf 1234567 >/dev/stdin' 2>/dev/null; cat; } <"$T/file"

  expect_output <<'END'
got one
two
three
later
rest
END
}

@test "a first folder cannot lead through the monitor's descriptors to what the profile blocks" {
  start_live --profile "$(profile 'filesystem: {blocked_paths: [/proc]}')"
  for descriptor in $(seq 3 40); do agtsbx exec box --workdir "/proc/self/fd/$descriptor" -- cat version 2>/dev/null; done
  inside --workdir /bin -- test -e cat && echo followed

  expect_output <<'END'
followed
END
}

@test "a client that never reads holds up nobody, and its command still times out" {
  start_live
  mkfifo "$T/unread"
  exec 5<>"$T/unread"
  agtsbx exec box -q --timeout 0.5 -- yes >"$T/unread" &
  await has_timed_out
  inside -- echo served
  agtsbx stop box
  echo "stopped $?"
  kill -KILL $!

  expect_output <<'END'
served
stopped 0
END
}
has_timed_out() { [[ $(events command_finished .outcome) == timeout ]]; }

@test "logs keep the newest output of what runs in the background" {
  start_live
  id=$(agtsbx exec box --detach -c 'echo out; echo err >&2; exit 4')
  agtsbx logs box "$id" --follow --result "$R" 2>"$T/err"
  echo "$id $(cat "$T/err") $(result .exit_code)"
  inside -c 'mkfifo /tmp/go; echo early; (read -r </tmp/go; echo late) &'
  inside -c 'echo >/tmp/go'
  agtsbx logs box box/2 --follow
  agtsbx logs box 2>/dev/null | paste -sd ' '
  id=$(agtsbx exec box --detach -- seq 1000000)
  agtsbx logs box "$id" --follow >/dev/null 2>&1
  agtsbx logs "$id" 2>"$T/err" >"$T/out"
  echo "$(tail -n 1 "$T/out") $(($(wc -c <"$T/out") <= 1048576)) $(grep -c 'no longer kept' "$T/err")"
  id=$(agtsbx exec box --detach -c 'setsid sleep 320 & sleep 321')
  await pgrep -fx 'sleep 320'
  agtsbx kill "$id"
  sleepers
  exit_status agtsbx kill "$id"
  refused 'has no command' logs box box/99

  expect_output <<'END'
out
box/1 err 4
early
late
out late
1000000 1 1
Killed box/5

1
refused
END
}

@test "a limit ends the greediest processes, or with --on-limit sandbox everything" {
  hog='import time; b = b"x" * (200 << 20); time.sleep(20)'
  start_live --memory 64m --max-processes 8
  agtsbx exec box --detach -- sleep 330 >/dev/null
  inside -q -- python3 -c "$hog"
  result '.exit_code, .outcome'
  inside -q -c 'for i in $(seq 20); do sleep 331 & done; wait'
  result '.exit_code, .reason'
  sleepers
  agtsbx stop box

  start_live --memory 64m --on-limit sandbox --result "$T/sandbox.json"
  inside -- python3 -c "$hog" 2>&1 | grep -c 'whole sandbox'
  await test -s "$T/sandbox.json"
  jq -r .outcome "$T/sandbox.json"

  sandbox --memory 64m --on-limit process -c "python3 -c '$hog'; echo went on" 2>"$T/err"
  grep -c 'a process was killed' "$T/err"

  expect_output <<'END'
137 out_of_memory
137 process_limit
330
1
out_of_memory
went on
1
END
}

# bats test_tags=plain-user
@test "without a cgroup, a command that spends the CPU budget ends, and the budget refills" {
  start_live --cpu 0.1 --timeout 4
  if [[ $(inside --json -- true | jq -r .layers.cgroup) == enforced ]]; then
    echo 'this user has a cgroup' >&2
    exit 77
  fi
  id=$(agtsbx exec box --detach -c 'while ((SECONDS < 30)); do :; done')
  agtsbx logs box "$id" --follow --result "$R" 2>/dev/null
  result '.exit_code, .reason'
  await inside -- true
  result .exit_code

  expect_output <<'END'
124 cpu_time
0
END
}

@test "a sandbox ends at its ttl, when it is idle, and with its owner" {
  agtsbx start a --ttl 0.5 --result "$T/a" >/dev/null
  agtsbx exec a -- sleep 30 2>&1
  agtsbx start b --idle-timeout 1 --result "$T/b" >/dev/null
  agtsbx exec b -c 'sleep 1.5; echo a running command is no idle time'
  sleep 30 &
  agtsbx start c --stop-with $! --result "$T/c" >/dev/null
  kill $!
  for name in a b c; do
    await test -s "$T/$name"
    jq -c '[.outcome, .reason]' "$T/$name"
  done

  expect_output <<'END'
agtsbx: killed: the sandbox has reached its --ttl
a running command is no idle time
["stopped","ttl"]
["stopped","idle"]
["stopped","manual"]
END
}

@test "a supervisor that is killed leaves nothing, and its client and the audit trail say so" {
  start_live --log-dir "$T/marker-$$"
  agtsbx exec box -- sleep 340 2>"$T/err" &
  await pgrep -fx 'sleep 340'
  kill -KILL "$(pgrep -of "^agtsbx start .*marker-$$")"
  wait $!
  echo "$? $(cat "$T/err")"
  await has_no_sleeper
  quietly agtsbx start other --ttl 1ms
  ls "$AGTSBX_STATE_DIR"/sandboxes/v1/box.* 2>/dev/null
  start_live
  inside -- echo again
  events run_lost .state

  expect_output <<'END'
125 agtsbx: the sandbox box has ended: its supervisor has gone
again
running
END
}
has_no_sleeper() { ! pgrep -fx 'sleep 340'; }

@test "a hostile command cannot stop init, forge a status or reach a control socket" {
  start_live -r low --network none
  inside -c 'kill -STOP 1; kill -KILL 1; kill -STOP $PPID; echo went on'
  attempt inside -- prlimit --pid 1 --cpu=0:0 --nofile=0:0
  attempt inside -- renice -n 19 -p 1
  attempt inside -- chrt --idle --pid 0 1
  attempt inside -c 'cat /proc/1/environ'
  attempt inside -c 'ls /proc/$PPID/fd/'
  attempt inside -- python3 -c 'import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
if libc.ptrace(16, os.getppid(), 0, 0): raise OSError(os.strerror(ctypes.get_errno()))'
  inside -q -c 'sleep 350 & kill -KILL $PPID; wait'
  result '.exit_code, .outcome'
  sleepers
  attempt inside -- ls "$AGTSBX_STATE_DIR"

  # Another state folder, which this sandbox can see.
  AGTSBX_STATE_DIR=$PWD/other agtsbx start victim --stop-with $$ >/dev/null
  inside -e "AGTSBX_STATE_DIR=$PWD/other" -- /.agtsbx/guest exec victim -- echo reached 2>&1
  AGTSBX_STATE_DIR=$PWD/other agtsbx exec victim -- echo reached

  expect_output <<'END'
went on
EPERM
EPERM
EPERM
EACCES
EACCES
EPERM
137 killed

ENOENT
agtsbx: the sandbox victim answers only the user who started it, in the same PID namespace
reached
END
}

@test "a client of another version, or one that sends nonsense, gets an error and harms nothing" {
  start_live
  cd "$AGTSBX_STATE_DIR/sandboxes/v1" || return
  python3 - <<'END'
import socket, struct
def text(b): return struct.pack("I", len(b)) + b
for request in text(b"stop") + text(b"version") + struct.pack("I", 1) + text(b"2"), b"nonsense":
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect("box.socket")
        client.send(request)
        answer = client.recv(4096)
        print(b"other_version" in answer, bool(answer))
END
  inside -- echo alive

  expect_output <<'END'
True True
False False
alive
END
}

@test "a file that the host replaces between two commands is still hidden" {
  echo old >.env
  start_live
  attempt inside -- cat .env
  sleep 0.1
  echo new >next && mv next .env
  attempt inside -- cat .env

  expect_output <<'END'
EACCES
EACCES
END
}

@test "a stage can be read while its sandbox lives, and committed once that has stopped" {
  echo old >file
  start_live -r low --stage s
  inside -c 'echo new >file'
  agtsbx stage diff s | grep '^[+-][a-z]'
  agtsbx stage commit s 2>&1
  agtsbx stop box
  quietly agtsbx stage commit s
  cat file

  expect_output <<'END'
-old
+new
agtsbx: the live sandbox box is using the stage s; stop it first, with `agtsbx stop box`
new
END
}

@test "the gateway, --trace and --out serve each command" {
  uses_remote
  start_live -r low --allow-net api.example.test --trace --out "$T/out"
  exit_status inside -- curl -s http://other.example.test/
  result '[.denials[] | select(.kind == "network") | .subject] | length > 0'
  inside -q -c 'touch /etc/new; echo result >"$AGTSBX_OUT/file"' 2>/dev/null
  result '[.denials[] | select(.subject == "/etc/new" or .kind == "network") | .kind]'
  agtsbx stop box
  cat "$T/out/file"

  expect_output <<'END'
6
true
["path"]
result
END
}
