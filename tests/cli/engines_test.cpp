// Other engines, exports and --seccomp. scripts/test-engines has the table of behaviours, and what needs
// root.

#include "support/shell.h"

TEST_CASE("a missing engine says how to get it, and an option that would do nothing is refused") {
    EXPECT_OUTPUT(R"sh(
        refused 'install it' --backend oci --runtime no-such-runtime -- true
        refused 'runs images' --image debian -- true
        refused 'choice of runtimes' --runtime runc -- true
        refused 'is not that' --backend gvisor --runtime sh -- true
        refused 'not an image' --backend docker --image --privileged -- true
        refused 'needs the gateway' --backend docker --allow-net example.test -- true
    )sh",
                  R"(
        refused
        refused
        refused
        refused
        refused
        refused)");
}

TEST_CASE("a runtime that an earlier run could have written is never started") {
    EXPECT_OUTPUT(R"sh(
        needs runc
        script_at bin/runc '#!/bin/sh' 'echo planted'
        PATH=$PWD/bin:$PATH agtsbx --backend oci -- echo real
        refused 'earlier run' --backend oci --runtime bin/runc -- true
    )sh",
                  R"(
        real
        refused)");
}

TEST_CASE("an engine that fails is quoted, and the command's status is not made up") {
    EXPECT_OUTPUT(R"sh(
        chmod 755 "$T" "$T/.."
        script_at "$T/broken" '#!/bin/sh' 'echo no such device >&2; exit 3'
        script_at "$T/chatty" '#!/bin/sh' 'echo "a banner where frames should be"'
        refused 'broken did not start the sandbox: no such device' --backend oci --runtime "$T/broken" -- true
        refused 'not from agtsbx' --backend oci --runtime "$T/chatty" -- true
    )sh",
                  R"(
        refused
        refused)");
}

TEST_CASE("streams are whole, and a reader that leaves ends the writer") {
    EXPECT_OUTPUT(R"sh(
        needs runc runsc
        head -c 5M /dev/urandom >"$T/data"
        for backend in oci gvisor; do
          agtsbx --backend $backend --cpu unlimited -- cat <"$T/data" | cmp - "$T/data" && echo whole
          run --backend $backend -- yes | head -1; result .signal
          agtsbx --backend $backend -- sh -c 'for i in 1 2; do echo o$i; echo e$i >&2; done' 2>&1 | xargs
        done
    )sh",
                  R"(
        whole
        y
        13
        o1 e1 o2 e2
        whole
        y
        13
        o1 e1 o2 e2)");
}

TEST_CASE("a signal reaches the command while its output is stuck") {
    EXPECT_OUTPUT(R"sh(
        needs runc runsc
        mkfifo "$T/stuck"
        for backend in oci gvisor; do
          exec 3<>"$T/stuck"
          agtsbx --backend $backend --workspace-mode rw -c 'trap "touch told; exit" TERM; yes & touch up; wait' >"$T/stuck" 3<&- &
          await test -e up; kill $!; await test -e told
          exec 3<&-; wait; ls | xargs; rm told up
        done
    )sh",
                  R"(
        told up
        told up)");
}

TEST_CASE("the command cannot speak for the guest, or outlast its time by stopping it") {
    EXPECT_OUTPUT(R"sh(
        needs runc runsc
        for backend in oci gvisor; do
          agtsbx --backend $backend -c 'for fd in 0 1 3 4; do echo forged >/proc/1/fd/$fd && echo opened; done; head -c1 /proc/1/mem; echo done' 2>/dev/null
          status agtsbx --backend $backend --timeout 1 -c 'kill -STOP 1; sleep 20'
        done
    )sh",
                  R"(
        done
        124
        done
        124)");
}

TEST_CASE("ordinary tools work under gVisor") {
    EXPECT_OUTPUT(R"sh(
        needs runsc git make node
        new_repository .
        printf 'all:\n\tgit log --format=%%s; ls -l Makefile | cut -c1; node -p 6*7\n' >Makefile
        agtsbx --backend gvisor -r low --network none --cpu unlimited --result "$R" -c 'make -s; dmesg | grep -ci "starting gvisor"'
        result '.denials | length'
    )sh",
                  R"(
        first
        -
        42
        1
        0)");
}

TEST_CASE("a seccomp file replaces the allowlist, and not the guards") {
    EXPECT_OUTPUT(R"sh(
        probe='import ctypes, os
        libc = ctypes.CDLL(None, use_errno=True)
        print(libc.mkdir(b"/tmp/d", 0o755), libc.personality(0x0020000) >= 0, libc.unshare(0x10000000), libc.syscall(435, 0, 0), ctypes.get_errno())'
        echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}' >filter.json
        agtsbx -- python3 -c "$probe"
        run --seccomp filter.json -- python3 -c "$probe"; result '.denials[].subject, .layer_notes.seccomp'
        works agtsbx -r low --seccomp filter.json -c 'echo >filter.json'
        echo '{"defaultAction": "SCMP_ACT_ALLOW",}' >filter.json; refused 'filter.json: it is not JSON' --seccomp filter.json -- true
    )sh",
                  R"(
        0 False -1 -1 38
        -1 True -1 -1 38
        unshare filter.json, and the fixed guards
        no
        refused)");
}

TEST_CASE("an export says what it does not hold, and refuses what it would have to drop") {
    EXPECT_OUTPUT(R"sh(
        agtsbx export oci -r high -- true 2>&1 >"$T/config.json" | grep -o "ring 3's ban"
        jq -c '[.process.user.uid, .process.capabilities.bounding, .linux.resources.cpu.quota, .process.args]' "$T/config.json"
        refused 'agtsbx at the launch' export oci --out results -- true
        refused 'needs the gateway' export oci --allow-net example.test -- true
        refused 'only addresses' export k8s --allow-net example.test -- true
        refused 'runs elsewhere' export k8s --ro /usr/bin/true -- true
        refused 'denied `az`' export oci -- az
        refused 'not one of' export docker -- true
    )sh",
                  R"(
        ring 3's ban
        [65534,[],25000,["true"]]
        refused
        refused
        refused
        refused
        refused
        refused)");
}

TEST_CASE("a Job's export says what isolates its pod from the start") {
    EXPECT_OUTPUT(R"sh(
        agtsbx export k8s -- true 2>&1 >"$T/job.yaml" | grep -c 'NetworkPolicy while the pod starts.*isolate-jobs.yaml'
        grep -c 'agtsbx/not-held.*isolate-jobs.yaml' "$T/job.yaml"
    )sh",
                  "1\n1");
}

TEST_CASE("a range in a NetworkPolicy leaves out the metadata services, as it does at the gateway") {
    EXPECT_OUTPUT(R"sh(
        blocks() { agtsbx export k8s -q "$@" -- true | grep -oE '[0-9a-f.:]+/[0-9]+' | xargs; }
        blocks --allow-net 128.0.0.0/1
        blocks --allow-net 10.1.2.3/16 --allow-net 169.254.169.254
        blocks -r low | tr ' ' '\n' | grep -cxE '169.254.0.0/16|10.0.0.0/8|2002::/16'
        refused 'one by one' export k8s --allow-net 169.254.169.0/24 -- true
    )sh",
                  R"(
        128.0.0.0/1 169.254.0.0/16 168.63.129.16/32 192.0.0.192/32 224.0.0.0/3
        10.1.0.0/16 169.254.169.254/32
        3
        refused)");
}

TEST_CASE("the AppArmor profile that is shipped is the export of low risk") {
    EXPECT_OUTPUT(R"sh(
        agtsbx export apparmor -r low | cmp - "$SOURCE/apparmor/agt-sandbox-profile" && echo same
        agtsbx export seccomp --only id | jq -r .defaultAction
        agtsbx export apparmor --deny mine --allow-command az | grep -oE '}(mine|az|aws) x'
    )sh",
                  R"(
        same
        SCMP_ACT_ERRNO
        }aws x
        }mine x)");
}

TEST_CASE("without a supervisor, the shim writes a line of JSON") {
    EXPECT_OUTPUT(R"sh(
        agtsbx export oci -q -- true | jq -r .root.path >"$T/root"
        AGT_DENIED_LOG=$T/denied "$(<"$T/root")/.agtsbx/bin/az" $'é\n"\xff' "$(printf %9000s)" more 2>"$T/errors"; echo $?
        cmp "$T/denied" "$T/errors" && jq -ac '[.event, .binary, .argv[1], .argv[2][-5:], (now - (.timestamp | fromdate) | fabs < 60)]' "$T/denied"
    )sh",
                  R"(
        126
        ["command_denied","az","\u00e9\n\"\u00ff","[cut]",true])");
}

TEST_CASE("a child cannot slip away from the guest that traces it") {
    EXPECT_OUTPUT(R"sh(
        needs runsc
        run --backend gvisor -r low -- python3 -c 'import ctypes, os
clone = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
print(ctypes.CDLL(None).syscall(clone, 0x800000 | 17, 0, 0, 0, 0))'
        result '.denials[].subject'
    )sh",
                  "-1\nclone");
}

TEST_CASE("output that an engine cannot write is not a success") {
    EXPECT_OUTPUT(R"sh(
        needs runc
        run --backend oci -- echo lost >/dev/full; result '.exit_code, .reason'
    )sh",
                  "125 output_lost");
}

TEST_CASE("under an engine a password is not echoed, and Ctrl-C and Ctrl-Z work") {
    EXPECT_OUTPUT(R"sh(
        needs runc runsc
        open_terminal
        for backend in oci gvisor; do
          enter "clear; agtsbx --backend $backend -c 'stty -echo; echo ask\\ed; read x; echo got \${#x}; sleep 30; echo la\\te'"
          await shows '^asked'; enter secret; see 'got [0-9]+'
          keys C-z; see Stopped; enter fg; await shows 'fg$'; sleep 0.5
          keys C-c; await listed running 0; works shows 'secret|^late'
        done
    )sh",
                  "got 6\nStopped\nno\ngot 6\nStopped\nno");
}
