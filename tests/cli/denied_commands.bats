# Denied commands, --only, and ring 3's ban on starting programs.

load ../support/harness

@test "a denied command exits with 126 and one line, at any depth" {
  sandbox -- az login 2>&1
  result '.exit_code, .denials[].argv'
  sandbox -c 'sh -c "env az group list"; echo $?' 2>&1
  result '.denials[] | .kind, .subject, .argv, .count, .rule, .hint'

  expect_output <<'END'
agtsbx: denied `az login` (commands.deny: az); allow it with --allow-command az
126 ["az","login"]
agtsbx: denied `az group list` (commands.deny: az); allow it with --allow-command az
126
command az ["az","group","list"] 1 commands.deny: az --allow-command az
END
}

@test "a script that captures the denial gets it, and the caller still hears" {
  agtsbx -c 'echo "[$(az 2>&1 | cut -c1-14)]"' 2>"$T/err"
  wc -l <"$T/err"
  agtsbx -q -c 'az; az 2>/dev/null' 2>&1 | wc -l

  expect_output <<'END'
[agtsbx: denied]
1
0
END
}

@test "an attempt is recorded once by any path, installed or not" {
  for attempt in '/opt/none/az x' 'env -i PATH=/a:/b:/c az x' 'cd /usr/bin; ./curl x' 'ln -s /usr/bin/curl /tmp/l; /tmp/l x' \
    'PATH=/usr/local/bin:/usr/bin python3 -c "import os; os.execvp(\"curl\", [\"curl\", \"x\"])"'; do
    sandbox -c "$attempt"
    result '.exit_code, (.denials[] | .subject, .count)'
  done

  expect_output <<'END'
126 az 1
126 az 1
126 curl 1
126 curl 1
126 curl 1
END
}

@test "a denied program cannot be copied or loaded" {
  needs curl
  loader=$(ldd /bin/sh | grep -o '/.*/ld-[^ ]*')
  for try in 'cp /usr/bin/curl /tmp/c; /tmp/c -V' "$loader /usr/bin/curl -V" 'cat /bin/curl >/tmp/c; chmod +x /tmp/c; /tmp/c -V'; do
    echo "$(agtsbx -c "$try" | grep -c ^curl)$(agtsbx --allow-command curl -c "$try" | grep -c ^curl)"
  done | xargs

  expect_output <<<'01 01 01'
}

@test "a link's target is covered too, unless another command shares it" {
  script_at "$T/b/real" '#!/bin/sh' 'echo ran'
  ln -s real "$T/b/one"
  PATH=$T/b:$PATH
  status_and_cause -r low --deny one -c real
  ln -s real "$T/b/two"
  agtsbx -r low --deny one -c 'two; one; echo $?' | xargs

  expect_output <<'END'
126 commands.deny: one
ran 126
END
}

@test "a multi-call binary is judged by the command that it becomes" {
  needs busybox
  sandbox -c 'busybox echo fine; busybox wget; echo $?; (exec -a nc busybox); echo $?' | xargs
  result '.denials[].subject'

  expect_output <<'END'
fine 126 126
wget nc
END
}

@test "a rule with arguments denies that use and no other" {
  git init -q .
  sandbox -r low --deny 'git tag' -- sh -c 'git -C . tag; echo $?; ln -s /usr/bin/git /tmp/g; /tmp/g tag; echo $?; git branch --list tag; echo $?' | xargs
  result '.denials[] | .count, .hint'
  status_and_cause --deny 'git tag' -- git tag
  exit_status agtsbx --deny 'git tag' --allow-command 'git tag' -- git tag

  expect_output <<'END'
126 126 0
1 --allow-command 'git tag' 1 --allow-command 'git tag'
126 commands.deny: git tag
0
END
}

@test "--only lets nothing else run, under any name" {
  cp /bin/ls cat
  script_at tool '#!/usr/bin/env sh' 'echo script'
  loader=$(ldd /bin/sh | grep -o '/.*/ld-[^ ]*')
  sandbox --only cat,cp -c "echo a | cat; for c in ls ./cat '$loader /bin/ls'; do \$c; echo \$?; done; cp /bin/ls /tmp/cat; /tmp/cat; echo \$?" | xargs
  result '[.denials[].rule] | unique'
  status_and_cause --only cat -- ls
  PATH=$PWD:$PATH agtsbx --only tool -- tool

  expect_output <<'END'
a 126 126 126 126
["commands.only: not in the list"]
126 commands.only: not in the list
script
END
}

@test "ring 3 refuses every exec, and still forks" {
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
  sandbox -r high -- python3 -c "$probe" | xargs
  result '.denials[] | .kind, .argv[-1], .count'
  agtsbx -r high --ring 2 -- python3 -c "$probe" | xargs

  expect_output <<'END'
9 9 9
subprocess a b 1 subprocess  1 subprocess hidden 1
0 0 0
END
}

@test "at ring 3 a shell keeps its tools, and an env line is no breach" {
  sandbox -r high -c 'seq 3 | sort -r | head -1; sh -c true; env true; az; echo $?' | xargs
  result '.denials[] | .kind, .subject'
  script_at tool '#!/usr/bin/env python3' 'import sys; print(sys.argv[1])'
  sandbox -r high -- ./tool ok
  result .denials

  expect_output <<'END'
3 126
subprocess sh subprocess env command az
ok
[]
END
}

@test "a flood is counted, and neither stored nor printed one by one" {
  sandbox --cpu unlimited -c 'for i in $(seq 1500); do az $i; done' 2>"$T/err"
  result '([.denials[].count] | add), (.denials | length)'
  wc -l <"$T/err"
  wc -l <"$(result .log_file)"

  expect_output <<'END'
1500 17
21
35
END
}

@test "--fail-on-denial" {
  status_and_cause --fail-on-denial -c 'az; true'
  exit_status agtsbx --fail-on-denial -c 'exit 3'
  exit_status agtsbx -c 'az; true'

  expect_output <<'END'
126 commands.deny: az
3
0
END
}

@test "programs by path run, and a link does not add others" {
  mkdir build
  cp /bin/true build/made
  cp /bin/true other
  ln -s /usr/bin linked
  p=$(profile 'commands:' '  only: [sh]' "  only_paths: [$PWD/build, $PWD/linked]")
  agtsbx --profile "$p" -- sh -c 'for each in build/made ./other linked/uname; do $each >/dev/null; echo $?; done' | xargs
  configure 'rings: {2: {allow_commands: [sh]}}'
  status_and_cause --profile "$p" -- sh -c build/made

  expect_output <<'END'
0 126 126
126 rings.2.allow_commands: not in the list
END
}
