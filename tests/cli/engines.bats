# The OCI and gVisor back ends. scripts/test-engines has the table of behaviours, and what needs root.

load ../support/harness

@test "a missing engine says how to get it, and an option that would do nothing is refused" {
  refused 'install it' --backend oci --runtime no-such-runtime -- true
  refused 'runs images' --image debian -- true
  refused 'choice of runtimes' --runtime runc -- true
  refused 'is not that' --backend gvisor --runtime sh -- true
  refused 'not an image' --backend docker --image --privileged -- true
  refused 'needs the gateway' --backend docker --allow-net example.test -- true

  expect_output <<'END'
refused
refused
refused
refused
refused
refused
END
}

@test "a runtime that an earlier run could have written is never started" {
  needs runc
  script_at bin/runc '#!/bin/sh' 'echo planted'
  PATH=$PWD/bin:$PATH agtsbx --backend oci -- echo real
  refused 'earlier run' --backend oci --runtime bin/runc -- true

  expect_output <<'END'
real
refused
END
}

@test "an engine that fails is quoted, and the command's status is not made up" {
  chmod 755 "$T" "$T/.."
  script_at "$T/broken" '#!/bin/sh' 'echo no such device >&2; exit 3'
  script_at "$T/chatty" '#!/bin/sh' 'echo "a banner where frames should be"'
  refused 'broken did not start the sandbox: no such device' --backend oci --runtime "$T/broken" -- true
  refused 'not from agtsbx' --backend oci --runtime "$T/chatty" -- true

  expect_output <<'END'
refused
refused
END
}

@test "streams are whole, and a reader that leaves ends the writer" {
  needs runc runsc
  head -c 5M /dev/urandom >"$T/data"
  for backend in oci gvisor; do
    # shellcheck disable=SC2094 # Both only read it.
    agtsbx --backend $backend --cpu unlimited -- cat <"$T/data" | cmp - "$T/data" && echo whole
    sandbox --backend $backend -- yes | head -1
    result .signal
    agtsbx --backend $backend -- sh -c 'for i in 1 2; do echo o$i; echo e$i >&2; done' 2>&1 | xargs
  done

  expect_output <<'END'
whole
y
13
o1 e1 o2 e2
whole
y
13
o1 e1 o2 e2
END
}

@test "a signal reaches the command while its output is stuck" {
  needs runc runsc
  mkfifo "$T/stuck"
  for backend in oci gvisor; do
    exec 3<>"$T/stuck"
    agtsbx --backend $backend --workspace-mode rw -c 'trap "touch told; exit" TERM; yes & touch up; wait' >"$T/stuck" 3<&- &
    await test -e up
    kill $!
    await test -e told
    exec 3<&-
    wait
    ls | xargs
    rm told up
  done

  expect_output <<'END'
told up
told up
END
}

@test "the command cannot speak for the guest, or outlast its time by stopping it" {
  needs runc runsc
  for backend in oci gvisor; do
    agtsbx --backend $backend -c 'for fd in 0 1 3 4; do echo forged >/proc/1/fd/$fd && echo opened; done; head -c1 /proc/1/mem; echo done' 2>/dev/null
    exit_status agtsbx --backend $backend --timeout 1 -c 'kill -STOP 1; sleep 20'
  done

  expect_output <<'END'
done
124
done
124
END
}

@test "ordinary tools work under gVisor" {
  needs runsc git make node
  new_repository .
  printf 'all:\n\tgit log --format=%%s; ls -l Makefile | cut -c1; node -p 6*7\n' >Makefile
  agtsbx --backend gvisor -r low --network none --cpu unlimited --result "$R" -c 'make -s; dmesg | grep -ci "starting gvisor"'
  result '.denials | length'

  expect_output <<'END'
first
-
42
1
0
END
}

@test "a child cannot slip away from the guest that traces it" {
  needs runsc
  sandbox --backend gvisor -r low -- python3 -c 'import ctypes, os
clone = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
print(ctypes.CDLL(None).syscall(clone, 0x800000 | 17, 0, 0, 0, 0))'
  result '.denials[].subject'

  expect_output <<'END'
-1
clone
END
}

@test "output that an engine cannot write is not a success" {
  needs runc
  sandbox --backend oci -- echo lost >/dev/full
  result '.exit_code, .reason'

  expect_output <<<'125 output_lost'
}

@test "under an engine a password is not echoed, and Ctrl-C and Ctrl-Z work" {
  needs runc runsc
  open_terminal
  for backend in oci gvisor; do
    enter "clear; agtsbx --backend $backend -c 'stty -echo; echo ask\\ed; read x; echo got \${#x}; sleep 30; echo la\\te'"
    await shows '^asked'
    enter secret
    see 'got [0-9]+'
    keys C-z
    see Stopped
    enter fg
    await shows 'fg$'
    sleep 0.5
    keys C-c
    await listed running 0
    works shows 'secret|^late'
  done

  expect_output <<'END'
got 6
Stopped
no
got 6
Stopped
no
END
}
