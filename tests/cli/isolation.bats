# The boundary: what the command is, and what it can see.

load ../support/harness

@test "no capability is left, and none can be gained" {
  agtsbx -- grep -cE '^(Cap(Inh|Prm|Eff|Bnd|Amb):.0{16}|NoNewPrivs:.1|Seccomp:.2)$' /proc/self/status
  agtsbx -- grep -cE '^(CapPrm:.0{16}|Seccomp:.2)$' /proc/1/status
  for level in low medium high; do agtsbx -r $level -- id -u; done | xargs

  expect_output <<'END'
7
2
1000 65534 65534
END
}

@test "all seven namespaces are its own, and init is its parent" {
  for kind in user pid net mnt ipc uts cgroup; do
    inside=$(agtsbx -- readlink /proc/self/ns/$kind)
    [[ $inside == $kind:* && $inside != "$(readlink /proc/self/ns/$kind)" ]] && echo $kind
  done | xargs
  agtsbx -c 'echo $$ $PPID /proc/[0-9]*; uname -n'

  expect_output <<'END'
user pid net mnt ipc uts cgroup
2 1 /proc/1 /proc/2
sandbox
END
}

@test "init is closed to the command, and cannot be killed by it" {
  for file in environ mem exe fd/3; do attempt agtsbx -r low -- head -c1 /proc/1/$file; done | xargs
  attempt agtsbx -r low -- head -c1 /proc/self/environ
  agtsbx -c 'kill -KILL 1; kill -TERM 1; sleep 0.1; echo alive'

  expect_output <<'END'
EACCES EACCES EACCES EACCES
yes
alive
END
}

@test "the host's files are absent unless named" {
  echo secret >~/token
  echo note >"$T/note"
  for path in ~/token "$T/note" /var/log /run /sys/kernel /dev/mem; do attempt agtsbx -r low -- ls -d "$path"; done | xargs
  agtsbx --ro "$T/note" --ro ~/token:/data/t -- cat "$T/note" /data/t | xargs
  for path in /etc/shadow /proc/kallsyms /proc/cmdline; do attempt agtsbx -r low -- head -c1 $path; done | xargs
  # Not every kernel has this one.
  fails_with 'EACCES|ENOENT' agtsbx -r low -- head -c1 /proc/kcore
  for level in low medium; do attempt agtsbx -r $level -- cat /etc/debian_version; done | xargs

  expect_output <<'END'
ENOENT ENOENT ENOENT ENOENT ENOENT ENOENT
note secret
EACCES EACCES EACCES
no
yes ENOENT
END
}

@test "only the planned places are writable" {
  mkdir "$T/ro" "$T/rw"
  for place in / /usr /etc /dev /.agtsbx/bin "$T/ro" "$T/rw" . /tmp /dev/shm /home/sandbox; do
    attempt agtsbx -r low --ro "$T/ro" --volume "$T/rw:$T/rw" -- touch "$place/made"
  done | xargs
  echo "$T"/rw/* * | sed "s|$T/||"
  agtsbx -r low -- find /tmp /dev/shm /home/sandbox -name made | wc -l
  attempt agtsbx -- touch other

  expect_output <<'END'
EROFS EROFS EROFS EROFS EROFS EROFS yes yes yes yes yes
rw/made made
0
EROFS
END
}

@test "files keep the caller as their owner, and private ones can be read" {
  echo private >key
  chmod 600 key
  agtsbx -r low -c 'cat key; mkdir d; touch d/f; stat -c %u key'
  [ "$(stat -c %u:%g d/f)" = "$(id -u):$(id -g)" ] && echo mine

  expect_output <<'END'
private
1000
mine
END
}

# bats test_tags=root
@test "root's sandbox is an unprivileged user on the host" {
  chown 4321:4321 .
  chmod 700 .
  sandbox -r low -c 'touch started; until [ -e stop ]; do sleep 0.05; done' &
  await ls started
  ps -o uid= --ppid "$(pgrep -P $!)" | uniq | xargs
  touch stop
  wait
  stat -c %u started
  result .layers.non_root

  expect_output <<'END'
1900000000
4321
enforced
END
}

# bats test_tags=root
@test "without idmaps the sandbox is the workspace's owner, and root's secrets are covered" {
  mount -t ramfs none "$PWD" || exit
  cd "$PWD"
  sandbox -r low -c 'touch f; for f in /etc/passwd /etc/shadow /proc/vmallocinfo; do head -c1 $f >/dev/null; echo $?; done' | xargs
  result .layers.non_root
  refused non_root -r low --require non_root -- true
  chown 4321:4321 .
  sandbox -r low -- touch g
  stat -c %u g
  result .layers.non_root

  expect_output <<'END'
0 1 1
unavailable
refused
4321
enforced
END
}

# bats test_tags=root
@test "a mount beneath a read-only path is read-only too" {
  mkdir inner
  mount -t tmpfs none inner
  echo seen >inner/f
  agtsbx -- cat inner/f
  attempt agtsbx -- touch inner/g
  attempt agtsbx -r low -- touch inner/g

  expect_output <<'END'
seen
EROFS
yes
END
}

@test "neither variables nor descriptors pass unasked" {
  export TOKEN=hunter2 APP_A=1 APP_B=2 LC_TIME=C
  agtsbx -- env | cut -d= -f1 | xargs
  agtsbx -e TOKEN -e 'APP_*' -e SET=a=b -e UNSET -c 'echo $TOKEN $APP_A$APP_B $SET ${UNSET-unset}'
  agtsbx -- ls /proc/self/fd 9</etc/passwd | xargs
  {
    sandbox -e TOKEN -e OTHER=hunter2 --debug --summary -- true
    agtsbx -e TOKEN --dry-run -- true
  } 2>&1 | cat - "$R" "$T"/log/* | grep -c hunter2

  expect_output <<'END'
HOME LANG LC_TIME LOGNAME PATH PWD USER
hunter2 12 a=b unset
0 1 2 3
0
END
}

@test "the host's loopback is out of reach, and high has none" {
  cat >"$T/probe.py" <<'PY'
import socket, sys
def reaches(address):
    try: socket.create_connection(address(), 5); return True
    except OSError: return False
def own():
    global server; server = socket.create_server(("127.0.0.1", 0)); return server.getsockname()
print(reaches(own), reaches(lambda: ("127.0.0.1", int(sys.argv[1]))))
PY
  python3 -c '
import socket, subprocess, sys
host = socket.create_server(("127.0.0.1", 0)); probe = ["python3", "-c", open(sys.argv[1]).read(), str(host.getsockname()[1])]
for prefix in [], ["agtsbx", "-r", "low", "--"], ["agtsbx", "-r", "high", "--"]: subprocess.run(prefix + probe)' "$T/probe.py"

  expect_output <<'END'
True True
True False
False False
END
}

@test "Landlock stops what the mounts cannot: reopening an inherited file for writing" {
  echo original >"$T/in"
  chmod 666 "$T/in"
  agtsbx --require landlock -c 'cat /dev/stdin; echo changed >/dev/stdin || echo refused' <"$T/in" 2>"$T/err"
  # A plain user's write already fails as read-only.
  causes <"$T/err" | sed s/EROFS/EACCES/
  cat "$T/in"
  refused 'standard input is a folder' -- true <"$T"

  expect_output <<'END'
original
refused
EACCES
original
refused
END
}

@test "hidden files cannot be opened, moved or uncovered" {
  mkdir -p a/b
  echo key >a/b/k.pem
  echo fine >a/b/other
  echo x | tee .env .env.local .env.example .netrc >/dev/null
  for file in .env .env.local .netrc .env.example; do attempt agtsbx -- cat $file; done | xargs
  agtsbx -r low --hide '**/*.pem' -c 'mv a z; mv a/b a/z; rm a/b/k.pem; chmod 644 a/b/k.pem; ln a/b/k.pem l; cat a/b/k.pem a/b/other' 2>"$T/err"
  grep -c 'cat: a/b/k.pem: Permission denied' "$T/err"
  cat a/b/k.pem
  agtsbx --ro .env -- cat .env
  attempt agtsbx --ro .:/again -- cat /again/.env

  expect_output <<'END'
EACCES EACCES EACCES yes
fine
1
key
x
EACCES
END
}

@test "blocked paths keep only what the command needs to start" {
  echo hi >f
  blocked=$(profile 'filesystem: {blocked_paths: [/proc, /dev, /etc, /usr/bin, /bin, /usr/share/doc]}')
  probe='import os; print(*(os.access(p, os.R_OK) for p in "f /dev/null /usr/bin/id /etc/passwd /proc/uptime /dev/shm /usr/share/doc".split()))'
  agtsbx -- python3 -c "$probe"
  agtsbx --profile "$blocked" -- python3 -c "$probe"

  expect_output <<'END'
True True True True True True True
True True False False False False False
END
}

@test "started in a home, a run has no workspace and says so" {
  echo secret >~/token
  cd ~
  agtsbx -r low -c 'ls -A | wc -l' 2>"$T/err"
  grep -c 'no workspace' "$T/err"
  refused 'a home folder' --workspace . -- true
  agtsbx --ring 1 --workspace . -- cat token
  agtsbx --ring 1 --ro / -- cat ~/token

  expect_output <<'END'
0
1
refused
secret
secret
END
}

# bats test_tags=root
@test "a device is passed only when named" {
  mknod -m 600 "$T/device" c 1 5
  mknod "$T/disk" b 7 0
  attempt agtsbx -r low -- head -c1 "$T/device"
  agtsbx -r low --device "$T/device" -- head -c3 "$T/device" | wc -c
  mv "$T/device" .
  attempt agtsbx -r low -- head -c1 device
  refused 'never given a disk' --device "$T/disk" -- true
  refused 'not a device' --device /etc/passwd -- true

  expect_output <<'END'
ENOENT
3
EACCES
refused
refused
END
}

@test "neither the launcher's arguments nor its variables can be read inside" {
  needs runc
  export OUTSIDE=hunter3
  printf '%s\n' 'echo $TOKEN; cat /proc/[0-9]*/cmdline /proc/[0-9]*/task/*/cmdline /proc/[0-9]*/environ | tr "\0" "\n" | grep -c "^OUTSIDE=\|^--hide=payroll"' >look.sh
  for backend in native oci; do agtsbx --backend $backend -e TOKEN=hunter2 --hide=payroll.csv -- sh look.sh 2>/dev/null | xargs; done
  agtsbx -e TOKEN=hunter2 -- sh -c 'tr "\0" . </proc/1/cmdline; echo'
  agtsbx --backend landlock -e TOKEN=hunter2 -- sh -c 'cat /proc/$PPID/cmdline /proc/$(cut -d" " -f4 /proc/$PPID/stat)/cmdline | tr "\0" .; echo'

  expect_output <<'END'
hunter2 0
hunter2 0
agtsbx.
agtsbx.agtsbx.
END
}
