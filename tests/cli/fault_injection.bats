# A call of the supervisor's that fails. scripts/stress tries every one; these are the ones that need care.

load ../support/harness

# failing CALL:error=ERROR:when=N [STRACE-OPTION...] -- ARGUMENT...
failing() {
  local fault=$1 options=()
  shift
  while [ "$1" != -- ]; do
    options+=("$1")
    shift
  done
  shift
  strace -qq -o "$T/calls" "${options[@]}" -e inject="$fault" agtsbx --result "$T/result" "$@" 2>"$T/errors"
  echo "$? $(grep -c INJECTED "$T/calls")"
}

@test "a folder of programs that cannot be looked into is not taken for an empty one" {
  needs strace
  failing openat:error=EMFILE:when=1 -P /usr/bin -- -- echo ran
  grep -o 'look at /usr/bin: .*' "$T/errors"

  expect_output <<'END'
125 1
look at /usr/bin: Too many open files
END
}

@test "a message that does not reach init refuses the run" {
  needs strace
  for n in 1 2; do
    failing sendmsg:error=ENOBUFS:when=$n -- -- echo ran
    grep -c "reach the sandbox's init" "$T/errors"
  done

  expect_output <<'END'
125 1
1
125 1
1
END
}

@test "the whole bounding set is dropped, whatever libcap takes for its size" {
  needs strace
  failing prctl:error=ENOMEM:when=1 -- -- grep CapBnd /proc/self/status | xargs

  expect_output <<<'CapBnd: 0000000000000000 0 1'
}

@test "a supervisor that fails during a run kills it, and keeps its denials" {
  needs strace
  failing ioctl:error=ENOMEM:when=41+2 -P 'anon_inode:seccomp notify' -- -c 'az; for n in {1..99}; do az; done' | cut -d ' ' -f 1
  jq -r '.outcome, .reason, .denials[0].subject' "$T/result"

  expect_output <<'END'
137
killed
host_error
az
END
}

@test "a run with no PID namespace that is killed just before its exec is not waited for" {
  needs strace
  failing ioctl:error=EIO:when=3 -P 'anon_inode:seccomp notify' -- --backend landlock -- echo ran
  jq -r .reason "$T/result"

  expect_output <<'END'
137 1
host_error
END
}
