# shellcheck shell=bash disable=SC2016,SC2317 # Quoted commands expand in the sandbox, and await calls functions.
# The rows of the table in docs/backends.md. Each function is asked of each back end, with an empty workspace.

# A run on the back end that is being asked.
on() { rm -f "$R"; sandbox --backend "${backend:?}" "$@"; }
ending() { result '.exit_code, .outcome, .reason'; }
denied() { result '.denials[] | "\(.kind):\(.subject)"'; }

# verdict EXPECTED ACTUAL: "yes", "no", or "refused" if the back end said that it cannot.
verdict() {
  if [ "$(result .reason)" = backend_unsupported ]; then echo refused
  elif [ "$1" = "${2//$'\n'/ }" ]; then echo yes
  else echo no; echo "$2" >&2
  fi
}

titles=()
row() { titles+=("$1"); }

row 'Streams and the exit status pass through'
behaviour_1() { verdict 'out in 7 error' "$(echo in | on -- sh -c 'echo out; cat; echo error >&2; exit 7' 2>"$T/errors"; echo $?; cat "$T/errors")"; }

row 'A signal that ends the command is told apart from an exit'
behaviour_2() { verdict '139 signalled null' "$(on -- sh -c 'kill -SEGV $$'; ending)"; }

row 'A missing command is 127'
behaviour_3() { verdict '127 setup_failed not_found' "$(on -- no-such-program; ending)"; }

row 'The workspace is read-only at medium, and writable at low'
behaviour_4() { echo old >f; verdict 'old old new' "$(on -- sh -c 'cat f; echo new >f'; cat f; on -r low -- sh -c 'echo new >f'; cat f)"; }

row "New files belong to the workspace's owner"
behaviour_5() { verdict "$(stat -c %u .)" "$(on -r low -- touch f; stat -c %u f)"; }

row "The user inside is the profile's"
behaviour_6() { verdict '65534 1000' "$(on -- id -u; on -r low -- id -u)"; }

row 'Other files and variables of the caller are out of reach'
behaviour_7() {
  echo note >"$T/note"
  verdict 'none note given' "$(KEY=given on -- sh -c 'cat $0; echo ${KEY:-none}' "$T/note"
    KEY=given on --ro "$T/note" -e KEY -- sh -c 'cat $0; echo ${KEY:-none}' "$T/note")"
}

row 'A hidden file cannot be opened'
behaviour_8() { echo key >.env; verdict 'no key' "$(fails_with EACCES on -- cat .env; on -r low -- cat .env)"; }

row "Git's hooks cannot be written"
behaviour_9() { new_repository .; verdict 'EROFS yes' "$(attempt on -r low -- touch .git/hooks/x; attempt on -r low -- touch .git/x)"; }

row 'No capability, no new privileges, no setuid bit'
behaviour_10() {
  verdict '0 syscall:fchmodat syscall:unshare' "$(on -r low -- python3 -c 'import ctypes, os, re
print(int(re.search(r"CapEff:\s*(\w+)", open("/proc/self/status").read())[1], 16))
open("f", "w"); libc = ctypes.CDLL(None)
assert libc.prctl(39, 0, 0, 0, 0) == 1 and libc.fchmodat(-100, b"f", 0o4755, 0) == libc.unshare(0x10000000) == -1'; denied; find . -perm /4000)"
}

row 'A denied command is 126, and recorded with its arguments'
behaviour_11() { verdict '126 126 az login apt x' "$(on -- sh -c 'az login; echo $?; /usr/bin/apt x; echo $?'; result '.denials[].argv | join(" ")' | sed 's|/usr/bin/||')"; }

row 'A denied program cannot be copied'
behaviour_12() { verdict 126 "$(on --deny uname -- sh -c 'cp /usr/bin/uname $HOME/x; $HOME/x; echo $?')"; }

row 'Rules with arguments, and `--only`'
behaviour_13() { verdict 'b command:echo Linux command:id' "$(on --deny 'echo a' -- sh -c '/bin/echo a; /bin/echo b'; denied; on --only sh,uname -- sh -c 'uname; id'; denied)"; }

row "Ring 3 starts no other program, but for a shell's tools"
behaviour_14() { verdict 'subprocess:uname Linux subprocess:python3' "$(on -r high -- python3 -c 'import subprocess; subprocess.run("uname")'; denied; on -r high -- sh -c 'uname; python3 -V'; denied)"; }

row 'A blocked module is recorded'
behaviour_15() { echo 'print(1); import socket' >x.py; verdict '1 module:socket' "$(on --code x.py; denied)"; }

row 'A timeout sends TERM, then KILL'
behaviour_16() { verdict 'term 124 timeout wall_time' "$(on --timeout 1 -- sh -c 'trap "echo term" TERM; for i in 1 2 3; do sleep 9; done'; ending)"; }

row 'The memory limit'
behaviour_17() {
  local hog='import sys, time; held = bytearray(b"x") * (int(sys.argv[1]) << 20); time.sleep(int(sys.argv[2]))'
  verdict '0 exited null 137 out_of_memory memory_limit' "$(on --cpu 1 -- python3 -c "$hog" 100 0; ending; on --cpu 1 -- python3 -c "$hog" 400 9; ending)"
}

row 'The process limit'
behaviour_18() {
  local crowd='for i in $(seq $0); do sleep $1 & done; wait'
  verdict '0 exited null 137 killed process_limit' "$(on -- sh -c "$crowd" 10 1; ending; on -- sh -c "$crowd" 30 9; ending)"
}

row 'The limits on open files and temporary space'
behaviour_19() { verdict '99 fits' "$(on --max-open-files 99 --tmp-size 2m -- sh -c 'ulimit -n; for size in 1M 3M; do head -c $size /dev/zero >/tmp/f && echo fits; done')"; }

row 'An attempt to reach the network ends a high-risk run'
behaviour_20() { verdict '137 killed network_access_attempt' "$(on -r high -- python3 -c 'import socket; socket.create_connection(("203.0.113.10", 80))'; ending)"; }

row 'The network allowlist'
behaviour_21() {
  local visit='import socket
for host in "api", "other": print(socket.socket().connect_ex((host + ".example.test", 80)))'
  verdict '0 network:other.example.test' "$(on --allow-net api.example.test -- python3 -c "$visit"; denied)"
}

row '`--out`'
behaviour_22() { verdict made "$(on -r high --out results -- sh -c 'echo made >$AGTSBX_OUT/f'; cat results/f)"; }

row 'Stages and scratch workspaces'
behaviour_23() { verdict 'staged' "$(on --workspace-mode scratch -- touch scratch; on --stage "$backend" -- touch staged; ls; quietly agtsbx stage commit "$backend"; ls)"; }

row '`--seccomp`'
behaviour_24() {
  echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["uname"], "action": "SCMP_ACT_ERRNO"}]}' >"$T/filter.json"
  verdict '1 126 command:az' "$(on --seccomp "$T/filter.json" -- sh -c 'uname; echo $?; az; echo $?'; denied)"
}

row 'Debuggers at low risk'
behaviour_25() { verdict 0 "$(on -r low -- python3 -c 'import ctypes; print(ctypes.CDLL(None).ptrace(0, 0, 0, 0))')"; }

row 'A terminal'
behaviour_26() {
  verdict 'terminal' "$(script -qec "agtsbx --backend $backend --result $R -- sh -c 'test -t 0 -a -t 1 && echo terminal'" /dev/null </dev/null | tr -d '\r\0' | sed 's/\^@//')"
}

row "Nothing is left after \`agtsbx kill\`, or after the launcher's death"
behaviour_27() {
  local nap=(sleep 31.4159) supervisor
  is_napping() { listed running 1 && [ -e awake ]; }
  is_gone() { ! pgrep -f "^${nap[*]}|--as-guest|runsc-|agtsbx-run-" && [[ $backend != docker || -z $(podman ps --all --quiet) ]]; }
  verdict '137 killed manual yes' "$(on -r low --agent-id a -- sh -c 'touch awake; exec "$@"' - "${nap[@]}" &
    await is_napping; quietly agtsbx kill a; ending; works is_gone; wait; rm awake
    agtsbx --backend "$backend" -r low -- sh -c 'touch awake; exec "$@"' - "${nap[@]}" >/dev/null & supervisor=$!
    await is_napping; kill -KILL $supervisor; await is_gone)"
}

row 'Live sandboxes'
behaviour_28() {
  # shellcheck source=tests/support/live-task.sh
  source "$(dirname "${BASH_SOURCE[0]}")/../support/live-task.sh"
  start_live --backend "$backend" --max-processes 8 --result "$R"
  verdict "${live_task_output//$'\n'/ } 0" "$(agtsbx exec box -- true && live_task && exit_status agtsbx stop box)"
}
