# The system call filter, and --seccomp.

load ../support/harness

@test "a seccomp file replaces the allowlist, and not the guards" {
  probe='import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
print(libc.mkdir(b"/tmp/d", 0o755), libc.personality(0x0020000) >= 0, libc.unshare(0x10000000), libc.syscall(435, 0, 0), ctypes.get_errno())'
  echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}' >filter.json
  agtsbx -- python3 -c "$probe"
  sandbox --seccomp filter.json -- python3 -c "$probe"
  result '.denials[].subject, .layer_notes.seccomp'
  attempt agtsbx -r low --seccomp filter.json -c 'echo >filter.json'
  echo '{"defaultAction": "SCMP_ACT_ALLOW",}' >filter.json
  refused 'filter.json: it is not JSON' --seccomp filter.json -- true

  expect_output <<'END'
0 False -1 -1 38
-1 True -1 -1 38
unshare filter.json, and the fixed guards
EROFS
refused
END
}

@test "refused system calls are recorded, and probes are not" {
  needs strace
  sandbox -c 'unshare -U true; chroot / true; strace true; touch /tmp/f; chmod u+s /tmp/f; stat -c %a /tmp/f'
  result '[.denials[].subject] | map(sub("at2?$"; "")) | unique'
  sandbox -r low -- strace -o /dev/null true
  result '.exit_code, .denials'
  sandbox -- python3 -c 'import ctypes as c; l = c.CDLL(None, use_errno=True); print([(l.syscall(n, 0, 0), c.get_errno()) for n in (425, 435, 437, 999)])
c.CDLL("libseccomp.so.2").seccomp_api_get()'
  result '.denials + [.exit_code | select(. != 0)]'

  expect_output <<'END'
644
["chroot","fchmod","ptrace","unshare"]
0 []
[(-1, 38), (-1, 38), (-1, 38), (-1, 38)]
[]
END
}
