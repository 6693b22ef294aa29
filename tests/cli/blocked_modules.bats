# Blocked modules in Python and Node.

load ../support/harness

@test "Python's blocked modules are the script's own imports" {
  attempt() {
    printf '%s\n' "$1" >a.py
    sandbox "${@:2}" --code a.py >/dev/null
    result '.exit_code, .denials[].subject'
  }
  attempt 'import tempfile, random, time, datetime; time.strptime("1", "%d"); tempfile.mkdtemp()'
  attempt 'from os.path import join'
  attempt '__import__("socket")'
  attempt 'import importlib; importlib.import_module("subprocess")'
  attempt 'import os' --allow-module os
  listed=$(profile 'languages: {python: {allowed_modules: [time], blocked_modules: [eval]}}')
  attempt 'import time; time.strptime("1", "%d")' --profile "$listed"
  attempt 'import json' --profile "$listed"
  attempt 'eval("1")' --profile "$listed"

  expect_output <<'END'
0
1 os
1 socket
1 subprocess
0
0
1 json
1 eval
END
}

@test "a guarded Python script behaves as it does unguarded" {
  echo 'value = 7' >helper.py
  printf '%s\n' 'import sys, pickle, helper' 'class Point: pass' 'pickle.loads(pickle.dumps(Point()))' \
    'print(__name__, __file__, sys.argv, helper.value, sys.stdin.read())' 'def fail(): raise KeyError(1)' 'fail()' >a.py
  diff <(
    echo in | python3 -u -B "$PWD/a.py" x 2>&1
    echo $?
  ) <(
    echo in | agtsbx -e PYTHONUNBUFFERED=1 --code a.py -- x 2>&1
    echo $?
  ) && echo same

  expect_output <<<'same'
}

@test "Node's blocked modules, by require and by import" {
  needs node
  attempt() {
    printf '%s\n' "$2" >"$1"
    sandbox "${@:3}" --code "$1" >/dev/null
    result '.exit_code, .denials[].subject'
  }
  attempt a.js 'require("crypto"); require("path")'
  attempt a.js 'require("node:fs/promises")'
  attempt a.js 'import("net")'
  attempt a.mjs 'import { exec } from "node:child_process"'
  attempt a.mjs 'import path from "path"' -r high
  attempt a.mjs 'import fs from "fs"' --allow-module fs

  expect_output <<'END'
0
1 fs
1 net
1 child_process
0
0
END
}
