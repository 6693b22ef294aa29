// Hosts that lack a layer, and the Landlock back end.

#include "support/shell.h"

TEST_CASE("doctor tries each layer, and leaves nothing") {
    EXPECT_OUTPUT(R"sh(
        agtsbx doctor --json | jq -c '[.usable, .layers.namespaces, .layers.seccomp, all(.checks[]; .ok or .cure or .name == "apparmor")]'
        agtsbx doctor | head -1; find . "$T" -mindepth 1 | wc -l
    )sh",
                  R"(
        [true,"enforced","enforced",true]
        agtsbx can run commands here.
        0)");
}

TEST_CASE("without namespaces a run is refused with cause and cure, and never falls back") {
    EXPECT_OUTPUT(R"sh(
        cat >"$T/inner" <<'SH'
        echo 0 >/proc/sys/user/max_user_namespaces
        plain() { setpriv --ambient-caps -all --inh-caps -all agtsbx "$@"; }
        plain -- echo ran 2>&1 | grep -c 'sysctl -w user.max_user_namespaces.*--backend landlock'
        plain doctor >"$T/report"; echo $? "$(grep -c 'cure:.*sysctl' "$T/report")"
        plain --backend landlock -- echo ran
        SH
        unshare -U --map-current-user --keep-caps bash "$T/inner"
    )sh",
                  R"(
        1
        1 1
        ran)");
}

TEST_CASE("under another seccomp listener, as on WSL2, a run and doctor name the cure") {
    EXPECT_OUTPUT(R"sh(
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
    )sh",
                  R"(
        refused
        refused
        refused
        false enforced unavailable on WSL2)");
}

TEST_CASE("the Landlock back end confines files, and keeps the caller's user") {
    EXPECT_OUTPUT(R"sh(
        echo seen >f; echo x >.env; echo x >"$T/note"; landlock() { agtsbx --backend landlock "$@"; }
        [ "$(landlock -- id -u)" = "$(id -u)" ] && echo caller
        for act in 'cat f' 'cat .env' "cat $T/note" 'touch g' 'touch /tmp/agtsbx-test-escape' 'mktemp' 'touch ~/x' 'cat /etc/shadow'; do
          works landlock -c "$act"
        done | xargs
        works landlock -r low -- touch g; works landlock --ro "$T/note" -- cat "$T/note"; works ls "$(landlock -c 'echo $TMPDIR')"
    )sh",
                  R"(
        caller
        yes no no no no yes yes no
        yes
        yes
        no)");
}

TEST_CASE("the Landlock back end has no sockets, and keeps limits and denials") {
    EXPECT_OUTPUT(R"sh(
        landlock() { run --backend landlock "$@"; }
        for family in AF_INET AF_UNIX; do works landlock -- python3 -c "import socket; socket.socket(socket.$family)"; done | xargs
        works landlock -- python3 -c 'import asyncio; asyncio.run(asyncio.sleep(0))'
        landlock -c 'az x; /usr/bin/curl; true'; result '.denials[].subject, .layers.namespaces, .layers.landlock'
        landlock --timeout 300ms -- sleep 30; result .outcome
        landlock --max-processes 3 -c 'for i in 1 2 3 4 5; do sleep 20 & done; wait'; result .reason
        landlock --memory 32m -- python3 -c 'import time; b = b"x" * (80 << 20); time.sleep(20)'; result .outcome
        echo 'import os' >a.py; landlock -r high --out "$T/out" --code a.py; result '.denials[].kind'
    )sh",
                  R"(
        no no
        yes
        az curl unavailable enforced
        timeout
        process_limit
        out_of_memory
        module)");
}

TEST_CASE("the Landlock back end refuses what it cannot do, and says what it does not hold") {
    EXPECT_OUTPUT(R"sh(
        refused 'needs a mount namespace' --backend landlock --ro /etc/hostname:/x -- true
        refused 'needs a mount namespace' --backend landlock --workspace-mode scratch -- true
        refused 'namespaces: it is unavailable' --backend landlock --require namespaces -- true
        git init -q .; plan '.not_held | any(contains(".git/hooks"))' --backend landlock -r low; plan .not_held -r low
    )sh",
                  R"(
        refused
        refused
        refused
        true
        [])");
}
