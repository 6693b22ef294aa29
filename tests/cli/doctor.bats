# agtsbx doctor, and hosts that lack a layer.

load ../support/harness

@test "doctor tries each layer, and leaves nothing" {
  agtsbx doctor --json | jq -c '[.usable, .layers.namespaces, .layers.seccomp, all(.checks[]; .ok or .cure or .name == "apparmor")]'
  agtsbx doctor | head -1
  find . "$T" -mindepth 1 | wc -l

  expect_output <<'END'
[true,"enforced","enforced",true]
agtsbx can run commands here.
0
END
}

@test "without namespaces a run is refused with cause and cure, and never falls back" {
  plain() { setpriv --ambient-caps -all --inh-caps -all agtsbx "$@"; }
  without_namespaces() {
    echo 0 >/proc/sys/user/max_user_namespaces
    plain -- echo ran 2>&1 | grep -c 'sysctl -w user.max_user_namespaces.*--backend landlock'
    plain doctor >"$T/report"
    echo $? "$(grep -c 'cure:.*sysctl' "$T/report")"
    plain --backend landlock -- echo ran
  }
  export -f plain without_namespaces
  unshare -U --map-current-user --keep-caps bash -c without_namespaces

  expect_output <<'END'
1
1 1
ran
END
}

@test "under another seccomp listener, as on WSL2, a run and doctor name the cure" {
  needs python3 runc
  cat >"$T/listening.py" <<'PY'
import ctypes, os, struct, subprocess, sys
libc = ctypes.CDLL(None)
allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.syscall(seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow_all))) >= 0
sys.exit(subprocess.call(sys.argv[1:]))
PY
  agtsbx() { python3 "$T/listening.py" agtsbx "$@"; }
  for backend in native landlock oci; do refused 'on WSL2, set networkingMode=nat' --backend $backend -- true; done
  agtsbx doctor --json >"$R"
  result '.usable, .layers.namespaces, .layers.seccomp, (.checks[] | select(.name == "seccomp").cure[:7])'

  expect_output <<'END'
refused
refused
refused
false enforced unavailable on WSL2
END
}
