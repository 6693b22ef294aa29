// Denied commands, --only, ring 3 and blocked modules.

#include "support/shell.h"

TEST_CASE("a denied command exits with 126 and one line, at any depth") {
    EXPECT_OUTPUT(R"sh(
        run -- az login 2>&1; result '.exit_code, .denials[].argv'
        run -c 'sh -c "env az group list"; echo $?' 2>&1; result '.denials[] | .kind, .subject, .argv, .count, .rule, .hint'
    )sh",
                  R"(
        agtsbx: denied `az login` (commands.deny: az); allow it with --allow-command az
        126 ["az","login"]
        agtsbx: denied `az group list` (commands.deny: az); allow it with --allow-command az
        126
        command az ["az","group","list"] 1 commands.deny: az --allow-command az)");
}

TEST_CASE("a script that captures the denial gets it, and the caller still hears") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -c 'echo "[$(az 2>&1 | cut -c1-14)]"' 2>"$T/err"; wc -l <"$T/err"
        agtsbx -q -c 'az; az 2>/dev/null' 2>&1 | wc -l
    )sh",
                  R"(
        [agtsbx: denied]
        1
        0)");
}

TEST_CASE("an attempt is recorded once by any path, installed or not") {
    EXPECT_OUTPUT(R"sh(
        for attempt in '/opt/none/az x' 'env -i PATH=/a:/b:/c az x' 'cd /usr/bin; ./curl x' 'ln -s /usr/bin/curl /tmp/l; /tmp/l x' \
                       'PATH=/usr/local/bin:/usr/bin python3 -c "import os; os.execvp(\"curl\", [\"curl\", \"x\"])"'; do
          run -c "$attempt"; result '.exit_code, (.denials[] | .subject, .count)'
        done
    )sh",
                  R"(
        126 az 1
        126 az 1
        126 curl 1
        126 curl 1
        126 curl 1)");
}

TEST_CASE("a denied program cannot be copied or loaded") {
    EXPECT_OUTPUT(R"sh(
        needs curl
        loader=$(ldd /bin/sh | grep -o '/.*/ld-[^ ]*')
        for try in 'cp /usr/bin/curl /tmp/c; /tmp/c -V' "$loader /usr/bin/curl -V" 'cat /bin/curl >/tmp/c; chmod +x /tmp/c; /tmp/c -V'; do
          echo "$(agtsbx -c "$try" | grep -c ^curl)$(agtsbx --allow-command curl -c "$try" | grep -c ^curl)"
        done | xargs
    )sh",
                  "01 01 01");
}

TEST_CASE("a link's target is covered too, unless another command shares it") {
    EXPECT_OUTPUT(R"sh(
        script_at "$T/b/real" '#!/bin/sh' 'echo ran'; ln -s real "$T/b/one"; PATH=$T/b:$PATH
        status agtsbx -r low --deny one -c real
        ln -s real "$T/b/two"; agtsbx -r low --deny one -c 'two; one; echo $?' | xargs
    )sh",
                  R"(
        126
        ran 126)");
}

TEST_CASE("a multi-call binary is judged by the command that it becomes") {
    EXPECT_OUTPUT(R"sh(
        needs busybox
        run -c 'busybox echo fine; busybox wget; echo $?; (exec -a nc busybox); echo $?' | xargs; result '.denials[].subject'
    )sh",
                  R"(
        fine 126 126
        wget nc)");
}

TEST_CASE("a rule with arguments denies that use and no other") {
    EXPECT_OUTPUT(R"sh(
        git init -q .
        run -r low --deny 'git tag' -- sh -c 'git -C . tag; echo $?; ln -s /usr/bin/git /tmp/g; /tmp/g tag; echo $?; git branch --list tag; echo $?' | xargs
        result '.denials[] | .count, .hint'
        status agtsbx --deny 'git tag' -- git tag; status agtsbx --deny 'git tag' --allow-command 'git tag' -- git tag
    )sh",
                  R"(
        126 126 0
        1 --allow-command 'git tag' 1 --allow-command 'git tag'
        126
        0)");
}

TEST_CASE("--only lets nothing else run, under any name") {
    EXPECT_OUTPUT(R"sh(
        cp /bin/ls cat; script_at tool '#!/usr/bin/env sh' 'echo script'; loader=$(ldd /bin/sh | grep -o '/.*/ld-[^ ]*')
        run --only cat,cp -c "echo a | cat; for c in ls ./cat '$loader /bin/ls'; do \$c; echo \$?; done; cp /bin/ls /tmp/cat; /tmp/cat; echo \$?" | xargs
        result '[.denials[].rule] | unique'
        status agtsbx --only cat -- ls; PATH=$PWD:$PATH agtsbx --only tool -- tool
    )sh",
                  R"(
        a 126 126 126 126
        ["commands.only: not in the list"]
        126
        script)");
}

TEST_CASE("ring 3 refuses every exec, and still forks") {
    EXPECT_OUTPUT(R"sh(
        probe='
        import os, sys
        def attempt(act):
            if os.fork() == 0:
                try: act()
                except PermissionError: os._exit(9)
            print(os.waitstatus_to_exitcode(os.wait()[1]), end=" ")
        memory = os.memfd_create("m"); os.write(memory, open("/bin/true", "rb").read())
        attempt(lambda: os.execvp("true", ["true", "a b"]))
        attempt(lambda: os.execv(sys.executable, ["python3", "-c", ""]))
        attempt(lambda: os.execve(memory, ["hidden"], {}))'
        run -r high -- python3 -c "$probe" | xargs; result '.denials[] | .kind, .argv[-1], .count'
        agtsbx -r high --ring 2 -- python3 -c "$probe" | xargs
    )sh",
                  R"(
        9 9 9
        subprocess a b 1 subprocess  1 subprocess hidden 1
        0 0 0)");
}

TEST_CASE("at ring 3 a shell keeps its tools, and an env line is no breach") {
    EXPECT_OUTPUT(R"sh(
        run -r high -c 'seq 3 | sort -r | head -1; sh -c true; env true; az; echo $?' | xargs; result '.denials[] | .kind, .subject'
        script_at tool '#!/usr/bin/env python3' 'import sys; print(sys.argv[1])'
        run -r high -- ./tool ok; result .denials
    )sh",
                  R"(
        3 126
        subprocess sh subprocess env command az
        ok
        [])");
}

TEST_CASE("a flood is counted, and neither stored nor printed one by one") {
    EXPECT_OUTPUT(R"sh(
        run --cpu unlimited -c 'for i in $(seq 1500); do az $i; done' 2>"$T/err"
        result '([.denials[].count] | add), (.denials | length)'; wc -l <"$T/err"; wc -l <"$(result .log_file)"
    )sh",
                  R"(
        1500 17
        21
        35)");
}

TEST_CASE("--fail-on-denial") {
    EXPECT_OUTPUT(R"sh(
        status agtsbx --fail-on-denial -c 'az; true'; status agtsbx --fail-on-denial -c 'exit 3'; status agtsbx -c 'az; true'
    )sh",
                  R"(
        126
        3
        0)");
}

TEST_CASE("Python's blocked modules are the script's own imports") {
    EXPECT_OUTPUT(R"sh(
        attempt() { printf '%s\n' "$1" >a.py; run "${@:2}" --code a.py >/dev/null; result '.exit_code, .denials[].subject'; }
        attempt 'import tempfile, random, time, datetime; time.strptime("1", "%d"); tempfile.mkdtemp()'
        attempt 'from os.path import join'
        attempt '__import__("socket")'
        attempt 'import importlib; importlib.import_module("subprocess")'
        attempt 'import os' --allow-module os
        listed=$(profile 'languages: {python: {allowed_modules: [time], blocked_modules: [eval]}}')
        attempt 'import time; time.strptime("1", "%d")' --profile "$listed"
        attempt 'import json' --profile "$listed"
        attempt 'eval("1")' --profile "$listed"
    )sh",
                  R"(
        0
        1 os
        1 socket
        1 subprocess
        0
        0
        1 json
        1 eval)");
}

TEST_CASE("a guarded Python script behaves as it does unguarded") {
    EXPECT_OUTPUT(R"sh(
        echo 'value = 7' >helper.py
        printf '%s\n' 'import sys, pickle, helper' 'class Point: pass' 'pickle.loads(pickle.dumps(Point()))' \
          'print(__name__, __file__, sys.argv, helper.value, sys.stdin.read())' 'def fail(): raise KeyError(1)' 'fail()' >a.py
        diff <(echo in | python3 -u -B "$PWD/a.py" x 2>&1; echo $?) <(echo in | agtsbx -e PYTHONUNBUFFERED=1 --code a.py -- x 2>&1; echo $?) && echo same
    )sh",
                  "same");
}

TEST_CASE("Node's blocked modules, by require and by import") {
    EXPECT_OUTPUT(R"sh(
        needs node
        attempt() { printf '%s\n' "$2" >"$1"; run "${@:3}" --code "$1" >/dev/null; result '.exit_code, .denials[].subject'; }
        attempt a.js 'require("crypto"); require("path")'
        attempt a.js 'require("node:fs/promises")'
        attempt a.js 'import("net")'
        attempt a.mjs 'import { exec } from "node:child_process"'
        attempt a.mjs 'import path from "path"' -r high
        attempt a.mjs 'import fs from "fs"' --allow-module fs
    )sh",
                  R"(
        0
        1 fs
        1 net
        1 child_process
        0
        0)");
}
