# Disk space that a file is given without being written to.

load ../support/harness

@test "space is reserved only up to the largest file, on every back end" {
  needs fallocate runc
  for backend in native landlock oci; do
    rm -f small big
    touch small big
    agtsbx --backend $backend -r low --max-file-size 1m -c 'fallocate -n -l 1m small; echo $?; fallocate -n -l 32m big 2>&1 | grep -c unsupported'
    du -k small big | awk '{ print ($1 >= 1024) }'
  done | xargs
  agtsbx -r low -- fallocate -n -l 2m big
  du -k big | awk '{ print ($1 >= 2048) }'
  agtsbx -r low --stage s --storage 1m -c 'touch new; fallocate -n -l 32m new 2>&1 | grep -c unsupported'

  expect_output <<'END'
0 1 1 0 0 1 1 0 0 1 1 0
1
1
END
}

@test "every command of a live sandbox reserves space only up to the largest file" {
  needs fallocate runc
  for backend in native oci; do
    rm -f small big
    touch small big
    start_live --backend $backend -r low --network none --max-file-size 1m
    agtsbx exec box -c 'fallocate -n -l 1m small; echo $?'
    agtsbx exec box -c 'fallocate -n -l 32m big 2>&1 | grep -c unsupported'
    agtsbx stop box
    du -k small big | awk '{ print ($1 >= 1024) }'
  done | xargs

  expect_output <<'END'
0 1 1 0 0 1 1 0
END
}

@test "each way to grow a file past the limit is unsupported, and the rest reach the kernel" {
  cat >ways.py <<'PY'
import ctypes, errno, sys
libc = ctypes.CDLL(None, use_errno=True); limit = int(sys.argv[1])
# With no such descriptor nothing is allocated, and EBADF tells that the filter let the call through.
def verdict(result): return {errno.EBADF: "passed", errno.EOPNOTSUPP: "refused"}[ctypes.get_errno()]
def allocate(mode, offset, length): return verdict(libc.fallocate(-1, mode, ctypes.c_long(offset), ctypes.c_long(length)))
KEEP, PUNCH, COLLAPSE, ZERO, INSERT, UNSHARE = 1, 2, 8, 16, 32, 64
print(*{allocate(*call) for call in ((KEEP, 0, limit), (KEEP, limit - 1, 1), (KEEP, limit // 2, limit // 2),
                                     (KEEP | PUNCH, 0, 1 << 40), (COLLAPSE, 0, 4096), (KEEP | ZERO, 0, 4096))})
print(*{allocate(*call) for call in ((KEEP, 0, limit + 1), (KEEP, limit, 1), (KEEP, limit - 1, (1 << 32) - 1), (KEEP, 1 << 40, 1),
                                     (KEEP | ZERO, 0, limit + 1), (KEEP | UNSHARE, 1, limit), (INSERT, 0, 4096))})
print(*{verdict(libc.ioctl(-1, ctypes.c_ulong(0xdead40305800 + number), None)) for number in (40, 42, 57)})
PY
  for limit in 1048576 4294967296 7516192768; do agtsbx --max-file-size $limit -- python3 ways.py $limit | xargs; done
  agtsbx -- python3 ways.py 1048576 | xargs

  expect_output <<'END'
passed refused refused
passed refused refused
passed refused refused
passed passed passed
END
}

@test "an exported filter keeps a limit on file size" {
  needs fallocate
  touch file
  agtsbx export seccomp -r low --max-file-size 1m >"$T/filter.json"
  agtsbx -r low --seccomp "$T/filter.json" -c 'fallocate -n -l 2m file 2>&1 | grep -c unsupported; fallocate -l 8k file && fallocate -p -l 4k file; echo $?'
  for limit in 1m unlimited; do
    agtsbx export oci -r low --network none --max-file-size $limit -- true | jq -c '[.linux.seccomp.syscalls[] | select(.errnoRet == 95) | .names[]] | unique'
  done

  expect_output <<'END'
1
0
["fallocate","ioctl"]
[]
END
}
