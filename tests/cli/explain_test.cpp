// agtsbx why, --trace and agtsbx learn.

#include "support/shell.h"

TEST_CASE("each answer of why, and each of its hints, holds in a real run") {
    EXPECT_OUTPUT(R"sh(
        uses_remote
        needs git
        python3 "$SOURCE/support/why_property.py" 1 250
    )sh",
                  "each act was both allowed and denied: True");
}

TEST_CASE("why names the rule, where it is from, and the narrowest option") {
    EXPECT_OUTPUT(R"sh(
        echo key >.env; mkdir sub; echo x >"$T/data"
        ask() { agtsbx why --json "$@" | jq -r '[.allowed, .rule, .origin, .hint] | join("|")' | sed "s|$PWD|.|; s|$T|T|g; s|risk.yaml:[0-9]*|risk.yaml|"; }
        ask read .env
        ask write new
        ask write sub/new
        ask -r high read "$T/data"
        ask -r high write "$T/data"
        ask --profile "$(profile 'commands: {deny: [git push]}')" exec git -C . push
        ask exec -- uname -a
        ask connect example.test:22
        ask read missing
        agtsbx why read .env -r low | head -1 | cut -d' ' -f1,2; status agtsbx why read .env; status agtsbx why peek .env
    )sh",
                  R"(
        false|filesystem.hide: it is hidden|medium-risk.yaml|--ro ./.env
        false|the workspace: it is read-only|medium-risk.yaml|--workspace-mode rw
        false|the workspace: it is read-only|medium-risk.yaml|--rw ./sub
        false|only the system, the workspace and named paths are in the sandbox||--ro T/data
        false|only the system, the workspace and named paths are in the sandbox||--rw T/data --ring 2
        false|commands.deny: git push|T/profile.yaml:2|--allow-command 'git push'
        true|no rule denies it||--deny uname
        false|network.mode: none|medium-risk.yaml|--allow-net example.test:22
        false|it does not exist||
        allowed: read
        1
        125)");
}

TEST_CASE("a trace has what the policy kept away, and not what is missing anyway") {
    EXPECT_OUTPUT(R"sh(
        echo key >.env; echo x >"$T/data"; script_at "$T/tool" '#!/bin/sh'; mkdir sub
        job="cat .env '$T/missing' missing; cd sub; test -e ../../outside/data; mkdir made; sh -c '$T/tool'"
        run -c "$job"; result '.denials | length'
        run --trace -c "$job"; jq -r '.denials[] | [.kind, .access, .subject, .hint] | join(" ")' "$R" | sed "s|$PWD|.|g; s|$T|T|g"
        run --profile "$(profile 'monitoring: {file_access_monitoring: true}')" -- cat .env; result '.denials | length'
    )sh",
                  R"(
        0
        path read ./.env --ro ./.env
        path read T/data --ro T/data
        path write ./sub/made --rw ./sub
        path read T/tool --ro T/tool
        1)");
}

TEST_CASE("what runtimes try unasked is not in a trace") {
    EXPECT_OUTPUT(R"sh(
        needs git node go make g++ java
        new_repository .; echo 'x = 1' >lib.py; echo '{}' >../package.json; echo 'int main() {}' >a.cpp
        for level in medium low; do
          run --trace -r $level --cpu unlimited -c 'python3 -c "import lib, ssl, json"; node -p 1; git status; git log; ls -l; go version; g++ a.cpp -o /tmp/a; java -version; make -v; date; id' >/dev/null 2>&1
          result '[.denials[].subject]'
        done
    )sh",
                  R"(
        []
        [])");
}

TEST_CASE("a trace does not change what the command does") {
    EXPECT_OUTPUT(R"sh(
        job='trap "echo caught" USR1; kill -USR1 $$; for i in $(seq 300); do echo $i | cat </etc/passwd >/dev/null || echo failed; done
        sleep 20 & kill -STOP $!; until grep -q "^State:.[Tt]" /proc/$!/status; do :; done; kill -CONT $!; kill $!; wait $!; echo $?; exit 7'
        agtsbx --trace --cpu unlimited -c "$job" 2>/dev/null; echo $?
        run --trace --timeout 0.3 -c 'while :; do cat /etc/fstab; done' 2>/dev/null; result .outcome
        agtsbx --trace -- python3 -c 'import os, signal
        signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        import ctypes; libc = ctypes.CDLL(None); print(sum(libc.access(b"/usr", 0) != 0 for _ in range(5000))); signal.alarm(0)'
        refused tracing --trace --backend landlock -- true
    )sh",
                  R"(
        caught
        143
        7
        timeout
        0
        refused)");
}

TEST_CASE("a learned profile allows the job, and little else") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p "$T"/data/{used,unused} "$T/spare" out; for name in used/a used/b unused/c; do echo $name >"$T/data/$name"; done
        job="cat '$T'/data/used/* >out/all; printenv KEY"
        KEY=private agtsbx learn -r low --ro "$T/data" --rw "$T/spare" -e KEY --cpu 0.75 -o p.yaml -- sh -c "$job"
        grep -v '^ *#\|^$\|memory\|max_processes' p.yaml | sed "s|$T|T|"
        rm out/all; KEY=set agtsbx --profile p.yaml -- sh -c "$job"; cat out/all
        for act in "read $T/data/unused/c" "write $T/spare/f" 'write f' 'exec uname' 'connect example.test:443'; do status agtsbx why --profile p.yaml $act; done | xargs
    )sh",
                  R"(
        private
        extends: low
        resources:
          timeout: 30s
          cpu: 0.75
        execution:
        network:
          mode: none
        filesystem:
          workspace: ro
          read_only: [T/data/used]
          writable_paths: [./out]
        commands:
          only: [cat, printenv, sh]
        environment:
          pass: [KEY]
        set
        used/a
        used/b
        1 1 1 1 1)");
}

TEST_CASE("learning again merges, keeps what a person wrote, and only suggests what was denied") {
    EXPECT_OUTPUT(R"sh(
        uses_remote
        agtsbx learn -o p.yaml -- uname >/dev/null
        printf '%s\n' '# Mine.' 'description: "a # b" # Also mine.' >>p.yaml
        agtsbx learn --allow-net api.example.test --allow-command curl -o p.yaml -- sh -c 'curl -s api.example.test; curl -s other.example.test; az; true'
        agtsbx learn -o p.yaml -- id >/dev/null
        agtsbx profile show --json ./p.yaml | jq -c '[.description, .only_commands, .network.allow]'
        grep -o '^# .*\(ine\.\|--allow-[a-z]* [a-z.]*\)' p.yaml; grep -c 'The programs that ran' p.yaml
        agtsbx --profile p.yaml -- sh -c 'curl -s api.example.test; az; echo $?'
    )sh",
                  R"(
        hello
        ["a # b",["uname","curl","sh","id"],["api.example.test:80"]]
        # Mine.
        # Also mine.
        # --allow-net other.example.test
        # --allow-command az
        1
        hello
        126)");
}

TEST_CASE("the command cannot write its own profile, by the file or by a name") {
    EXPECT_OUTPUT(R"sh(
        agtsbx learn -r low -o p.yaml -c 'echo "commands: {allow: [az]}" >p.yaml; cp /bin/true "$0"; "./$0"; "$0"' $'x]\ncommands: {allow: [aws]} #' 2>/dev/null
        agtsbx learn -r low -o p.yaml -c 'echo "ring: 1" >>p.yaml' 2>/dev/null
        agtsbx profile show --json ./p.yaml | jq -c '[.ring, (.denied_commands | contains(["az", "aws"]))]'
        ln -s "$T/elsewhere" link.yaml; refused 'is a link' learn -o link.yaml -- true
        echo 'nonsense: 1' >bad.yaml; refused 'bad.yaml:1' learn -o bad.yaml -- true; cat bad.yaml
    )sh",
                  R"(
        [2,true]
        refused
        refused
        nonsense: 1)");
}

TEST_CASE("programs by path run, and a link does not add others") {
    EXPECT_OUTPUT(R"sh(
        mkdir build; cp /bin/true build/made; cp /bin/true other; ln -s /usr/bin linked
        p=$(profile 'commands:' '  only: [sh]' "  only_paths: [$PWD/build, $PWD/linked]")
        agtsbx --profile "$p" -- sh -c 'for each in build/made ./other linked/uname; do $each >/dev/null; echo $?; done' | xargs
        configure 'rings: {2: {allow_commands: [sh]}}'; status agtsbx --profile "$p" -- sh -c build/made
    )sh",
                  R"(
        0 126 126
        126)");
}

TEST_CASE("from nothing to a tight profile in two commands: pytest, npm and CMake") {
    EXPECT_OUTPUT(R"sh(
        needs cmake make g++ npm pytest-3
        twice() {
          agtsbx learn --profile build -o "$T/$1.yaml" -c "$2" >&2 && rm -rf "${@:3}" &&
            run --profile "$T/$1.yaml" --trace -c "$2" >&2; result '.exit_code, (.denials | length)'
        }
        echo 'def test_it(tmp_path): (tmp_path / "f").touch()' >test_it.py
        twice python 'pytest-3 -q' .pytest_cache
        script_at tool/cli.js '#!/usr/bin/env node' 'require("fs").writeFileSync("built", "")'
        echo '{"name": "tool", "version": "1.0.0", "bin": "cli.js"}' >tool/package.json; tar czf tool.tgz tool
        echo '{"scripts": {"build": "tool"}, "dependencies": {"tool": "file:tool.tgz"}}' >package.json
        twice node 'npm install --offline --no-audit --no-update-notifier && npm run --no-update-notifier build' node_modules built; ls built
        printf '%s\n' 'cmake_minimum_required(VERSION 3.10)' 'project(x CXX)' 'add_executable(x x.cpp)' >CMakeLists.txt; echo 'int main() {}' >x.cpp
        twice cmake 'cmake -B build && cmake --build build && build/x' build
    )sh",
                  R"(
        0 0
        0 0
        built
        0 0)");
}

TEST_CASE("a learned profile is no wider than the options, and still lets the job work") {
    EXPECT_OUTPUT(R"sh(
        needs git
        new_repository .; mkdir keep src out "$T/data" "$T"/data/{in,done}; touch f; echo 'x = 1' >src/m.py
        learn() { rm -f "$T/p.yaml"; agtsbx learn -q -r low -o "$T/p.yaml" "$@"; }
        under() { works agtsbx --profile "$T/p.yaml" -c "$1"; }
        learn -c 'git add f'; under 'git add f'; under 'echo >.git/hooks/post-commit'
        learn --ro keep -c 'echo >top'; under 'echo >top'; under 'echo >keep/f'
        learn -c 'python3 -c "import src.m"'; under 'echo >src/new'
        learn -c 'mkdir -p out; echo >out/f'; rm -r out; under 'mkdir -p out; echo >out/f'
        move="echo >$T/data/in/f; python3 -c 'import os; os.rename(\"$T/data/in/f\", \"$T/data/done/f\")'"
        learn --rw "$T/data" -c "$move"; under "$move"
        echo 'extends: low' >"$T/p.yaml"; agtsbx learn -q -r low -o "$T/p.yaml" -- true
        agtsbx profile show --json "$T/p.yaml" | jq -r '.network.mode, .workspace_mode'
    )sh",
                  "yes\nno\nyes\nno\nno\nyes\nyes\nnone\nnone");
}
