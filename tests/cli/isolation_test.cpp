// The boundary: what the command is, and what it can see.

#include "support/shell.h"

TEST_CASE("no capability is left, and none can be gained") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -- grep -cE '^(Cap(Inh|Prm|Eff|Bnd|Amb):.0{16}|NoNewPrivs:.1|Seccomp:.2)$' /proc/self/status
        agtsbx -- grep -cE '^(CapPrm:.0{16}|Seccomp:.2)$' /proc/1/status
        for level in low medium high; do agtsbx -r $level -- id -u; done | xargs
    )sh",
                  R"(
        7
        2
        1000 65534 65534)");
}

TEST_CASE("all seven namespaces are its own, and init is its parent") {
    EXPECT_OUTPUT(R"sh(
        for kind in user pid net mnt ipc uts cgroup; do
          inside=$(agtsbx -- readlink /proc/self/ns/$kind)
          [[ $inside == $kind:* && $inside != "$(readlink /proc/self/ns/$kind)" ]] && echo $kind
        done | xargs
        agtsbx -c 'echo $$ $PPID /proc/[0-9]*; uname -n'
    )sh",
                  R"(
        user pid net mnt ipc uts cgroup
        2 1 /proc/1 /proc/2
        sandbox)");
}

TEST_CASE("init is closed to the command, and cannot be killed by it") {
    EXPECT_OUTPUT(R"sh(
        for file in environ mem exe fd/3; do works agtsbx -r low -- head -c1 /proc/1/$file; done | xargs
        works agtsbx -r low -- head -c1 /proc/self/environ
        agtsbx -c 'kill -KILL 1; kill -TERM 1; sleep 0.1; echo alive'
    )sh",
                  R"(
        no no no no
        yes
        alive)");
}

TEST_CASE("the host's files are absent unless named") {
    EXPECT_OUTPUT(R"sh(
        echo secret >~/token; echo note >"$T/note"
        for path in ~/token "$T/note" /var/log /run /sys/kernel /dev/mem; do works agtsbx -r low -- ls -d $path; done | xargs
        agtsbx --ro "$T/note" --ro ~/token:/data/t -- cat "$T/note" /data/t | xargs
        for path in /etc/shadow /proc/kallsyms /proc/cmdline /proc/kcore; do works agtsbx -r low -- head -c1 $path; done | xargs
        for level in low medium; do works agtsbx -r $level -- cat /etc/debian_version; done | xargs
    )sh",
                  R"(
        no no no no no no
        note secret
        no no no no
        yes no)");
}

TEST_CASE("only the planned places are writable") {
    EXPECT_OUTPUT(R"sh(
        mkdir "$T/ro" "$T/rw"
        for place in / /usr /etc /dev /.agtsbx/bin "$T/ro" "$T/rw" . /tmp /dev/shm /home/sandbox; do
          works agtsbx -r low --ro "$T/ro" --volume "$T/rw:$T/rw" -- touch "$place/made"
        done | xargs
        echo "$T"/rw/* * | sed "s|$T/||"; agtsbx -r low -- find /tmp /dev/shm /home/sandbox -name made | wc -l
        works agtsbx -- touch other
    )sh",
                  R"(
        no no no no no no yes yes yes yes yes
        rw/made made
        0
        no)");
}

TEST_CASE("files keep the caller as their owner, and private ones can be read") {
    EXPECT_OUTPUT(R"sh(
        echo private >key; chmod 600 key
        agtsbx -r low -c 'cat key; mkdir d; touch d/f; stat -c %u key'
        [ "$(stat -c %u:%g d/f)" = "$(id -u):$(id -g)" ] && echo mine
    )sh",
                  R"(
        private
        1000
        mine)");
}

TEST_CASE("root's sandbox is an unprivileged user on the host" * doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        chown 4321:4321 .; chmod 700 .
        run -r low -c 'touch started; until [ -e stop ]; do sleep 0.05; done' & await ls started
        ps -o uid= --ppid "$(pgrep -P $!)" | uniq | xargs; touch stop; wait
        stat -c %u started; result .layers.non_root
    )sh",
                  R"(
        1900000000
        4321
        enforced)");
}

TEST_CASE("without idmaps the sandbox is the workspace's owner, and root's secrets are covered" *
          doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mount -t ramfs none "$PWD" || exit; cd "$PWD"
        run -r low -c 'touch f; for f in /etc/passwd /etc/shadow /proc/vmallocinfo; do head -c1 $f >/dev/null; echo $?; done' | xargs
        result .layers.non_root; refused non_root -r low --require non_root -- true
        chown 4321:4321 .; run -r low -- touch g; stat -c %u g; result .layers.non_root
    )sh",
                  R"(
        0 1 1
        unavailable
        refused
        4321
        enforced)");
}

TEST_CASE("a mount beneath a read-only path is read-only too" * doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir inner; mount -t tmpfs none inner; echo seen >inner/f
        agtsbx -- cat inner/f; works agtsbx -- touch inner/g; works agtsbx -r low -- touch inner/g
    )sh",
                  R"(
        seen
        no
        yes)");
}

TEST_CASE("neither variables nor descriptors pass unasked") {
    EXPECT_OUTPUT(R"sh(
        export TOKEN=hunter2 APP_A=1 APP_B=2 LC_TIME=C
        agtsbx -- env | cut -d= -f1 | xargs
        agtsbx -e TOKEN -e 'APP_*' -e SET=a=b -e UNSET -c 'echo $TOKEN $APP_A$APP_B $SET ${UNSET-unset}'
        agtsbx -- ls /proc/self/fd 9</etc/passwd | xargs
        { run -e TOKEN -e OTHER=hunter2 --debug --summary -- true; agtsbx -e TOKEN --dry-run -- true; } 2>&1 | cat - "$R" "$T"/log/* | grep -c hunter2
    )sh",
                  R"(
        HOME LANG LC_TIME LOGNAME PATH PWD USER
        hunter2 12 a=b unset
        0 1 2 3
        0)");
}

TEST_CASE("the host's loopback is out of reach, and high has none") {
    EXPECT_OUTPUT(R"sh(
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
    )sh",
                  R"(
        True True
        True False
        False False)");
}

TEST_CASE("refused system calls are recorded, and probes are not") {
    EXPECT_OUTPUT(R"sh(
        needs strace
        run -c 'unshare -U true; chroot / true; strace true; touch /tmp/f; chmod u+s /tmp/f; stat -c %a /tmp/f'
        result '[.denials[].subject] | map(sub("at2?$"; "")) | unique'
        run -r low -- strace -o /dev/null true; result '.exit_code, .denials'
        run -- python3 -c 'import ctypes as c; l = c.CDLL(None, use_errno=True); print([(l.syscall(n, 0, 0), c.get_errno()) for n in (425, 435, 437, 999)])
        c.CDLL("libseccomp.so.2").seccomp_api_get()'
        result '.denials + [.exit_code | select(. != 0)]'
    )sh",
                  R"(
        644
        ["chroot","fchmod","ptrace","unshare"]
        0 []
        [(-1, 38), (-1, 38), (-1, 38), (-1, 38)]
        [])");
}

TEST_CASE("Landlock stops what the mounts cannot: reopening an inherited file for writing") {
    EXPECT_OUTPUT(R"sh(
        echo original >"$T/in"; chmod 666 "$T/in"
        agtsbx --require landlock -c 'cat /dev/stdin; echo changed >/dev/stdin || echo refused' <"$T/in"; cat "$T/in"
        refused 'standard input is a folder' -- true <"$T"
    )sh",
                  R"(
        original
        refused
        original
        refused)");
}

TEST_CASE("hidden files cannot be opened, moved or uncovered") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p a/b; echo key >a/b/k.pem; echo fine >a/b/other; echo x | tee .env .env.local .env.example .netrc >/dev/null
        for file in .env .env.local .netrc .env.example; do works agtsbx -- cat $file; done | xargs
        agtsbx -r low --hide '**/*.pem' -c 'mv a z; mv a/b a/z; rm a/b/k.pem; chmod 644 a/b/k.pem; ln a/b/k.pem l; cat a/b/k.pem a/b/other' 2>"$T/err"
        grep -c 'cat: a/b/k.pem: Permission denied' "$T/err"; cat a/b/k.pem
        agtsbx --ro .env -- cat .env; works agtsbx --ro .:/again -- cat /again/.env
    )sh",
                  R"(
        no no no yes
        fine
        1
        key
        x
        no)");
}

TEST_CASE("blocked paths keep only what the command needs to start") {
    EXPECT_OUTPUT(R"sh(
        echo hi >f; blocked=$(profile 'filesystem: {blocked_paths: [/proc, /dev, /etc, /usr/bin, /bin, /usr/share/doc]}')
        probe='import os; print(*(os.access(p, os.R_OK) for p in "f /dev/null /usr/bin/id /etc/passwd /proc/uptime /dev/shm /usr/share/doc".split()))'
        agtsbx -- python3 -c "$probe"; agtsbx --profile "$blocked" -- python3 -c "$probe"
    )sh",
                  R"(
        True True True True True True True
        True True False False False False False)");
}

TEST_CASE("agtsbx's own files are out of reach, even under the workspace") {
    EXPECT_OUTPUT(R"sh(
        export AGTSBX_LOG_DIR=$PWD/d/log AGTSBX_STATE_DIR=$PWD/d/state AGTSBX_PROFILE_DIR=$PWD/profiles
        echo 'extends: low' >p.yaml
        agtsbx --profile p.yaml --result r.json -c 'for act in "ls d/log" "touch d/state/x" "mv d e" "touch profiles/low.yaml" \
          "rm p.yaml" "ln -sf /x r.json" "touch d/fine"; do $act >/dev/null && echo "$act"; done'
        jq -r .outcome r.json; refused "agtsbx's logs" --log-dir . -- true
    )sh",
                  R"(
        touch d/fine
        exited
        refused)");
}

TEST_CASE("started in a home, a run has no workspace and says so") {
    EXPECT_OUTPUT(R"sh(
        echo secret >~/token; cd ~
        agtsbx -r low -c 'ls -A | wc -l' 2>"$T/err"; grep -c 'no workspace' "$T/err"
        refused 'a home folder' --workspace . -- true
        agtsbx --ring 1 --workspace . -- cat token; agtsbx --ring 1 --ro / -- cat ~/token
    )sh",
                  R"(
        0
        1
        refused
        secret
        secret)");
}

TEST_CASE("a device is passed only when named" * doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mknod -m 600 "$T/device" c 1 5; mknod "$T/disk" b 7 0
        works agtsbx -r low -- head -c1 "$T/device"; agtsbx -r low --device "$T/device" -- head -c3 "$T/device" | wc -c
        mv "$T/device" .; works agtsbx -r low -- head -c1 device
        refused 'never given a disk' --device "$T/disk" -- true; refused 'not a device' --device /etc/passwd -- true
    )sh",
                  R"(
        no
        3
        no
        refused
        refused)");
}
