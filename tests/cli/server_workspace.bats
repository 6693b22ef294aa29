# Where the commands of a server's clients start, and what their code can import.
# shellcheck disable=SC2154 # `serve` sets the tokens.

load ../support/harness

# call ARGUMENTS OPTION...: prints the text of one call, from a server of its own.
call() {
  : >"$T/reply"
  # shellcheck disable=SC2094 # The input stays open until the reply is there.
  {
    jq -c '{jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: (if .code then "run_code" else "run_command" end), arguments: .}}' <<<"$1"
    await test -s "$T/reply"
  } | agtsbx mcp "${@:2}" >"$T/reply"
  jq -j '.result.content[0].text' "$T/reply" | sed "s|$T|T|"
}

@test "mcp starts a command in its workspace, unless --workdir or the call's files say otherwise" {
  mkdir -p "$T/project/sub"
  call '{"command": "pwd"}' --workspace "$T/project"
  call '{"command": "pwd"}' --workspace "$T/project" --workdir "$T/project/sub"
  call '{"command": "pwd", "files": {"a": ""}}' --workspace "$T/project"
  (cd "$T/project/sub" && call '{"command": "pwd"}' --workspace ..)

  expect_output <<'END'
T/project
T/project/sub
/job
T/project/sub
END
}

@test "serve starts in its workspace and imports from it, unless the request gives the workspace up" {
  mkdir "$T/project"
  echo 'name = "mine"' >"$T/project/mine.py"
  serve -r low --workspace "$T/project"
  submit "$a" '{"command": "ls"}' '.stdout[:-1]'
  submit "$a" '{"language": "python", "code": "import mine; print(mine.name)"}' '.stdout[:-1]'
  submit "$a" '{"language": "python", "code": "import mine", "workspace_mode": "none"}' '.stderr | split("\n")[-2]'

  expect_output <<'END'
200 mine.py
200 mine
200 ModuleNotFoundError: No module named 'mine'
END
}

@test "Python from a client imports from the workspace last, and its blocked modules stay blocked" {
  mkdir "$T/project"
  echo 'name = "main"' >"$T/project/main.py"
  echo 'name = "workspace"' | tee "$T/project/json.py" >"$T/project/both.py"
  for level in low medium; do
    call '{"language": "python", "code": "import json, main; print(json.dumps(main.name))"}' -r $level --workspace "$T/project"
  done
  call '{"language": "python", "code": "import both; print(both.name)", "files": {"both.py": "name = \"files\""}}' --workspace "$T/project"
  call '{"language": "python", "code": "import socket"}' -r medium --workspace "$T/project" | grep -o "^ImportError: agtsbx blocks 'socket'"

  expect_output <<'END'
"main"
"main"
files
ImportError: agtsbx blocks 'socket'
END
}

@test "Node from a client requires and imports the workspace's files and packages" {
  needs node
  mkdir -p "$T/project/node_modules/package"
  echo 'exports.name = "main"' >"$T/project/main.js"
  echo 'exports.name = "package"' >"$T/project/node_modules/package/index.js"
  echo 'export const name = "module"' >"$T/project/module.mjs"
  code='console.log(require("./main").name, require("package").name); import("./module.mjs").then((m) => console.log(m.name))'
  for level in low medium; do
    call "$(jq -n --arg code "$code" '{language: "node", $code}')" -r $level --workspace "$T/project"
  done

  expect_output <<'END'
main package
module
main package
module
END
}
