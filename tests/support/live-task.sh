# shellcheck shell=bash disable=SC2016,SC2034 # Quoted commands expand in the sandbox, and the caller reads the variable.
# One task for a live sandbox on any back end. It needs helpers.sh, and a sandbox from
# `start_live --max-processes 8` at medium risk.

live_task() {
  echo in | inside -c 'cat >/tmp/file; (sleep 380 &); exit 7'
  echo "$? $(inside -- cat /tmp/file)"
  exit_status inside -c 'az login'
  result '.denials[0].argv'
  exit_status inside -- no-such-program
  exit_status inside --timeout 1 -c 'trap "" TERM; (setsid sleep 381 &); sleep 382'
  exit_status inside -c 'for i in $(seq 12); do sleep 383 & done; wait'
  quietly agtsbx kill "$(agtsbx exec box --detach -- sleep 384)"
  sleepers
  head -c 2000000 /dev/urandom >"$T/blob"
  agtsbx cp "$T/blob" box:/tmp && agtsbx cp box:/tmp/blob "$T/back" && cmp "$T/blob" "$T/back" && echo same
  inside --context sh -c 'cd /tmp'
  inside --context sh -c pwd
  inside --context py --language python --code - <<<'x = 6'
  exit_status inside --context py --timeout 1 --language python --code - <<<'while True: pass'
  inside --context py --language python --code - <<<'x * 7'
}

live_task_output='7 in
126
["az","login"]
127
124
137
380
same
/tmp
124
42'
