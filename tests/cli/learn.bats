# agtsbx learn.

load ../support/harness

@test "a learned profile allows the job, and little else" {
  mkdir -p "$T"/data/{used,unused} "$T/spare" out
  for name in used/a used/b unused/c; do echo $name >"$T/data/$name"; done
  job="cat '$T'/data/used/* >out/all; printenv KEY"
  KEY=private agtsbx learn -r low --ro "$T/data" --rw "$T/spare" -e KEY --cpu 0.75 -o p.yaml -- sh -c "$job"
  grep -v '^ *#\|^$\|memory\|max_processes' p.yaml | sed "s|$T|T|"
  rm out/all
  KEY='set' agtsbx --profile p.yaml -- sh -c "$job"
  cat out/all
  # shellcheck disable=SC2086 # It holds several arguments.
  for act in "read $T/data/unused/c" "write $T/spare/f" 'write f' 'exec uname' 'connect example.test:443'; do exit_status agtsbx why --profile p.yaml $act; done | xargs

  expect_output <<'END'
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
1 1 1 1 1
END
}

@test "learning again merges, keeps what a person wrote, and only suggests what was denied" {
  uses_remote
  agtsbx learn -o p.yaml -- uname >/dev/null
  printf '%s\n' '# Mine.' 'description: "a # b" # Also mine.' >>p.yaml
  agtsbx learn --allow-net api.example.test --allow-command curl -o p.yaml -- sh -c 'curl -s api.example.test; curl -s other.example.test; az; true'
  agtsbx learn -o p.yaml -- id >/dev/null
  agtsbx profile show --json ./p.yaml | jq -c '[.description, .only_commands, .network.allow]'
  grep -o '^# .*\(ine\.\|--allow-[a-z]* [a-z.]*\)' p.yaml
  grep -c 'The programs that ran' p.yaml
  agtsbx --profile p.yaml -- sh -c 'curl -s api.example.test; az; echo $?'

  expect_output <<'END'
hello
["a # b",["uname","curl","sh","id"],["api.example.test:80"]]
# Mine.
# Also mine.
# --allow-net other.example.test
# --allow-command az
1
hello
126
END
}

@test "the command cannot write its own profile, by the file or by a name" {
  agtsbx learn -r low -o p.yaml -c 'echo "commands: {allow: [az]}" >p.yaml; cp /bin/true "$0"; "./$0"; "$0"' $'x]\ncommands: {allow: [aws]} #' 2>/dev/null
  agtsbx learn -r low -o p.yaml -c 'echo "ring: 1" >>p.yaml' 2>/dev/null
  agtsbx profile show --json ./p.yaml | jq -c '[.ring, (.denied_commands | contains(["az", "aws"]))]'
  ln -s "$T/elsewhere" link.yaml
  refused 'is a link' learn -o link.yaml -- true
  echo 'nonsense: 1' >bad.yaml
  refused 'bad.yaml:1' learn -o bad.yaml -- true
  cat bad.yaml

  expect_output <<'END'
[2,true]
refused
refused
nonsense: 1
END
}

@test "from nothing to a tight profile in two commands: pytest, npm and CMake" {
  needs cmake make g++ npm pytest-3
  twice() {
    agtsbx learn --profile build -o "$T/$1.yaml" -c "$2" >&2 && rm -rf "${@:3}" &&
      sandbox --profile "$T/$1.yaml" --trace -c "$2" >&2
    result '.exit_code, (.denials | length)'
  }
  echo 'def test_it(tmp_path): (tmp_path / "f").touch()' >test_it.py
  twice python 'pytest-3 -q' .pytest_cache
  script_at tool/cli.js '#!/usr/bin/env node' 'require("fs").writeFileSync("built", "")'
  echo '{"name": "tool", "version": "1.0.0", "bin": "cli.js"}' >tool/package.json
  tar czf tool.tgz tool
  echo '{"scripts": {"build": "tool"}, "dependencies": {"tool": "file:tool.tgz"}}' >package.json
  twice node 'npm install --offline --no-audit --no-update-notifier && npm run --no-update-notifier build' node_modules built
  ls built
  printf '%s\n' 'cmake_minimum_required(VERSION 3.10)' 'project(x CXX)' 'add_executable(x x.cpp)' >CMakeLists.txt
  echo 'int main() {}' >x.cpp
  twice cmake 'cmake -B build && cmake --build build && build/x' build

  expect_output <<'END'
0 0
0 0
built
0 0
END
}

@test "a learned profile is no wider than the options, and still lets the job work" {
  needs git
  new_repository .
  mkdir keep src out "$T/data" "$T"/data/{in,done}
  touch f
  echo 'x = 1' >src/m.py
  learn() {
    rm -f "$T/p.yaml"
    agtsbx learn -q -r low -o "$T/p.yaml" "$@"
  }
  under() { attempt agtsbx --profile "$T/p.yaml" -c "$1"; }
  learn -c 'git add f'
  under 'git add f'
  under 'echo >.git/hooks/post-commit'
  learn --ro keep -c 'echo >top'
  under 'echo >top'
  under 'echo >keep/f'
  learn -c 'python3 -c "import src.m"'
  under 'echo >src/new'
  learn -c 'mkdir -p out; echo >out/f'
  rm -r out
  under 'mkdir -p out; echo >out/f'
  move="echo >$T/data/in/f; python3 -c 'import os; os.rename(\"$T/data/in/f\", \"$T/data/done/f\")'"
  learn --rw "$T/data" -c "$move"
  under "$move"
  echo 'extends: low' >"$T/p.yaml"
  agtsbx learn -q -r low -o "$T/p.yaml" -- true
  agtsbx profile show --json "$T/p.yaml" | jq -r '.network.mode, .workspace_mode'

  expect_output <<'END'
yes
EROFS
yes
EROFS
EROFS
yes
yes
none
none
END
}
