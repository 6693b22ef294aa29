# --trace.

load ../support/harness

@test "a trace has what the policy kept away, and not what is missing anyway" {
  echo key >.env
  echo x >"$T/data"
  script_at "$T/tool" '#!/bin/sh'
  mkdir sub
  job="cat .env '$T/missing' missing; cd sub; test -e ../../outside/data; mkdir made; sh -c '$T/tool'"
  sandbox -c "$job"
  result '.denials | length'
  sandbox --trace -c "$job"
  jq -r '.denials[] | [.kind, .access, .subject, .hint] | join(" ")' "$R" | sed "s|$PWD|.|g; s|$T|T|g"
  sandbox --profile "$(profile 'monitoring: {file_access_monitoring: true}')" -- cat .env
  result '.denials | length'

  expect_output <<'END'
0
path read ./.env --ro ./.env
path read T/data --ro T/data
path write ./sub/made --rw ./sub
path read T/tool --ro T/tool
1
END
}

@test "what runtimes try unasked is not in a trace" {
  needs git node go make g++ java
  new_repository .
  echo 'x = 1' >lib.py
  echo '{}' >../package.json
  echo 'int main() {}' >a.cpp
  for level in medium low; do
    sandbox --trace -r $level --cpu unlimited -c 'python3 -c "import lib, ssl, json"; node -p 1; git status; git log; ls -l; go version; g++ a.cpp -o /tmp/a; java -version; make -v; date; id' >/dev/null 2>&1
    result '[.denials[].subject]'
  done

  expect_output <<'END'
[]
[]
END
}

@test "a trace does not change what the command does" {
  job='trap "echo caught" USR1; kill -USR1 $$; for i in $(seq 300); do echo $i | cat </etc/passwd >/dev/null || echo failed; done
sleep 20 & kill -STOP $!; until grep -q "^State:.[Tt]" /proc/$!/status; do :; done; kill -CONT $!; kill $!; wait $!; echo $?; exit 7'
  agtsbx --trace --cpu unlimited -c "$job" 2>/dev/null
  echo $?
  sandbox --trace --timeout 0.3 -c 'while :; do cat /etc/fstab; done' 2>/dev/null
  result .outcome
  agtsbx --trace -- python3 -c 'import os, signal
signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
import ctypes; libc = ctypes.CDLL(None); print(sum(libc.access(b"/usr", 0) != 0 for _ in range(5000))); signal.alarm(0)'
  refused tracing --trace --backend landlock -- true

  expect_output <<'END'
caught
143
7
timeout
0
refused
END
}
