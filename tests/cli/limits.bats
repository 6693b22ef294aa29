# Limits. Each hog is bounded by itself, so that it is harmless if the limit fails.

load ../support/harness

@test "a timeout sends TERM to everyone, then KILL" {
  sandbox --timeout 1 -c '(trap "sleep 0.2; echo cleaned; exit" TERM; sleep 30 & wait) & wait'
  result '.outcome, .exit_code, .reason'
  sandbox --timeout 500ms -c 'trap "" TERM; sleep 30; echo survived' 2>&1 | cut -d" " -f1-5
  result .exit_code
  sandbox --timeout 500ms -c 'kill -STOP $$; echo survived'
  result .exit_code

  expect_output <<'END'
cleaned
timeout 124 wall_time
agtsbx: timed out after 500ms
124
124
END
}

@test "a reader that is stuck does not hold up a timeout" {
  mkfifo "$T/stuck"
  exec 3<>"$T/stuck"
  sandbox -r high --timeout 500ms -- yes >&3 2>&3
  result .outcome
  sandbox --timeout 500ms --output-file "$T/stuck" -- yes >/dev/null
  result .outcome

  expect_output <<'END'
timeout
timeout
END
}

@test "memory is counted across processes, and shared pages only once" {
  hog='import sys, time; held = b"x" * (40 << 20); time.sleep(float(sys.argv[1]))'
  sandbox --cpu unlimited --memory 100m -- python3 -c "$hog" 0.3
  result '.outcome, .usage.peak_memory_bytes > 40e6'
  sandbox --cpu unlimited --memory 100m -- sh -c 'for i in 1 2 3 4; do python3 -c "$0" 20 & done; wait; echo survived' "$hog"
  result '.outcome, .exit_code, .reason'
  sandbox --cpu unlimited --memory 100m -- python3 -c '
import os, subprocess, time
held = b"x" * (60 << 20)
for _ in range(4):
    if os.fork() == 0: time.sleep(0.5); os._exit(0)
for _ in range(200): subprocess.run(["true"])'
  result .outcome

  expect_output <<'END'
exited true
out_of_memory 137 memory_limit
exited
END
}

@test "memory outside any process's heap counts too" {
  for hog in 'open("/tmp/f", "wb").writelines(chunks)' 'f = open(os.memfd_create("m"), "wb"); f.writelines(chunks)' \
    'm = mmap.mmap(-1, 100 << 20); [m.write(c) for c in chunks]' \
    'f = os.memfd_create("m"); os.ftruncate(f, 100 << 20); m = mmap.mmap(f, 0); os.closerange(3, 9); [m.write(c) for c in chunks]'; do
    sandbox --cpu unlimited --memory 64m -- python3 -c "import mmap, os, time; chunks = [b'x' * (1 << 20)] * 100; $hog; time.sleep(20)"
    result .outcome
  done | xargs
  sandbox -- python3 -c 'import mmap; mmap.mmap(-1, 16 << 30, flags=mmap.MAP_PRIVATE, prot=0)'
  result .exit_code

  expect_output <<'END'
out_of_memory out_of_memory out_of_memory out_of_memory
0
END
}

# bats test_tags=root
@test "a cgroup holds the CPU share, and is gone afterwards" {
  sandbox --require cgroup --cpu 0.1 --timeout 2 -c 'while :; do :; done'
  result '.reason, (.usage | .cpu_seconds > 0.05 and .cpu_seconds < 0.15 * .wall_seconds)'
  find /sys/fs/cgroup -name "*$(result .run_id)*" | wc -l

  expect_output <<'END'
wall_time true
0
END
}

# bats test_tags=plain-user
@test "without a cgroup the CPU share is a budget at a low priority" {
  sandbox --cpu 0.01 --timeout 30 -c 'nice; while :; do :; done'
  result '.outcome, .reason, .exit_code, .layers.cgroup'
  sandbox --cpu 0.01 --timeout 30 -- python3 -c '
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(30):
    if os.fork() == 0:
        while time.process_time() < 0.12: pass
        os._exit(0)
    time.sleep(0.3)'
  result .reason
  refused 'cgroup: it is unavailable' --require cgroup -- true

  expect_output <<'END'
10
timeout cpu_time 124 unavailable
cpu_time
refused
END
}

@test "the process limit is exact, and counts neither threads nor zombies" {
  sleepers='for i in $(seq $0); do sleep 0.5 & done; wait'
  sandbox --max-processes 6 -- sh -c "$sleepers" 5
  result .outcome
  sandbox --max-processes 6 -- sh -c "${sleepers/0.5/20}" 6
  result '.outcome, .reason, .exit_code'
  sandbox --max-processes 3 -- python3 -c '
import os, threading, time
for _ in range(9):
    child = os.fork()
    if child == 0: os._exit(0)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
for _ in range(100): threading.Thread(target=time.sleep, args=(0.3,)).start()'
  result .outcome

  expect_output <<'END'
exited
killed process_limit 137
exited
END
}

@test "the kernel bounds threads" {
  agtsbx --cpu unlimited --max-processes 1 -- python3 -c '
import _thread, time
_thread.stack_size(1 << 16); started = 0
try:
    while started < 2000: _thread.start_new_thread(time.sleep, (20,)); started += 1
except RuntimeError: print(500 < started < 520)'

  expect_output <<<'True'
}

@test "temporary space is one limit for /tmp, HOME and /dev/shm" {
  agtsbx --tmp-size 3m -c 'for f in /tmp/a ~/b /dev/shm/c; do head -c 1200k /dev/zero >$f; echo $?; done' | xargs
  for level in medium high; do attempt agtsbx -r $level --ring 2 -c 'cp /bin/true /tmp/t && /tmp/t'; done | xargs

  expect_output <<'END'
0 0 1
yes EACCES
END
}

@test "file size and open files" {
  sandbox -r low --max-file-size 1k -c 'exec head -c 5000 /dev/zero >big' 2>&1 | grep -c -- --max-file-size
  stat -c %s big
  attempt agtsbx --max-file-size 1k -c 'ulimit -f unlimited'
  agtsbx --max-file-size 1k -- dd if=/dev/zero bs=4000 count=1 >"$T/out"
  echo $? "$(stat -c %s "$T/out")"
  agtsbx --max-open-files 40 -c 'ulimit -n; ulimit -Hn; ulimit -v; ulimit -c' | xargs

  expect_output <<'END'
1
1024
EPERM
125 1024
40 40 unlimited 0
END
}

@test "runtimes see the limits" {
  needs node
  agtsbx --memory 200m --cpu 1 -c 'nproc; getconf _NPROCESSORS_ONLN; grep MemTotal /proc/meminfo' | xargs
  agtsbx --memory 200m -- node -p 'process.constrainedMemory() >> 20'
  agtsbx --memory 200m -c 'echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 20))'
  [ "$(agtsbx --memory unlimited -- getconf _PHYS_PAGES)" = "$(getconf _PHYS_PAGES)" ] &&
    [ "$(agtsbx --cpu unlimited -- nproc)" = "$(nproc)" ] && echo all

  expect_output <<'END'
1 1 MemTotal: 204800 kB
200
200
all
END
}

@test "the JVM sees the processors and the memory" {
  needs javac
  echo 'class A { public static void main(String[] a) { var r = Runtime.getRuntime();
  System.out.println(r.availableProcessors() + " " + (r.maxMemory() <= 200 << 20)); } }' >A.java
  agtsbx --memory 400m --cpu 1 -- java A.java

  expect_output <<<'1 true'
}

@test "nothing survives the run, or a killed launcher" {
  for backend in native landlock; do
    agtsbx --backend $backend -c 'setsid sleep 61.5 & sleep 0.1' || echo 'it did not run'
    pgrep -cf 'sleep 61[.]5'
    agtsbx --backend $backend -r low -c 'setsid sleep 62.5 & touch started; wait' &
    await rm started
    kill -KILL $!
    await sh -c '! pgrep -f "sleep 62[.]5"'
  done
  agtsbx --backend landlock -- true

  expect_output <<'END'
0
0
END
}

# bats test_tags=root
@test "the next run removes a killed launcher's cgroup" {
  agtsbx -r low -c 'touch started; sleep 30' &
  await ls started
  id=$(grep -ho 'Run [0-9a-f]*' "$T"/log/* | cut -c5-)
  left() { find /sys/fs/cgroup -name "*$id" | grep .; }
  agtsbx -- true
  works left
  kill -KILL $!
  gone() {
    agtsbx -- true
    ! left
  }
  await gone
  works left

  expect_output <<'END'
yes
no
END
}

@test "the time limit holds while the supervisor is stopped" {
  agtsbx -r low --result "$R" --timeout 1 -c 'touch started; exec sleep 63.5' &
  await ls started
  kill -STOP $!
  await sh -c '! pgrep -f "^sleep 63[.]5"'
  kill -CONT $!
  wait $!
  result .outcome

  expect_output <<<'timeout'
}
