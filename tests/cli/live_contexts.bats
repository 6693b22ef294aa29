# Shells and interpreters that a live sandbox keeps between commands.

load ../support/harness

shell() { inside --context sh "${@:2}" -c "$1"; }
python() { inside --context py "${@:2}" --language python --code - <<<"$1"; }
node() { inside --context js "${@:2}" --language node --code - <<<"$1"; }

@test "a shell keeps its folder, variables and functions" {
  start_live
  shell 'cd /tmp; A=1; declare -a list=(x y); f() { echo "$PWD $A ${list[1]} $B"; }'
  shell f -e B=2
  shell 'printf "no newline"; printf "\0" >&2; (exit 9)' 2>/dev/null
  echo " $?"
  shell 'if then' 2>/dev/null
  echo $?
  shell 'cat; break; echo unreached'
  shell 'set -x; true' 2>/dev/null
  shell 'set +x' 2>&1 | grep -c '__agtsbx_[rs]'
  shell pwd --workdir /usr
  shell 'printf "a\0"; exit 5' | wc -c
  result .exit_code
  shell 'echo "[$A]"' 2>&1

  expect_output <<'END'
/tmp 1 y 2
no newline 9
2
0
/usr
2
5
agtsbx: the interpreter of the context sh had ended, so this is a new one without its variables
[]
END
}

@test "a timeout interrupts a shell's command, and spares the shell and what ran before" {
  start_live
  shell 'A=kept; sleep 360 & spin() { while :; do :; done; echo after loop; }'
  shell 'sleep 361 & sleep 362; echo after sleep' -q --timeout 0.3 2>/dev/null
  echo $?
  shell 'spin; echo after function' -q --timeout 0.3
  echo $?
  shell 'for ((;;)); do for i in 1 2; do :; done; done; echo after loops' -q --timeout 0.2
  shell 'echo $A' 2>/dev/null
  sleepers
  shell 'trap "" INT; spin' -q --timeout 0.2
  echo $?
  shell 'echo "[$A]"' 2>/dev/null
  shell 'echo "ran with half of [$(echo a; sleep 363; echo b)]"' -q --timeout 0.3
  sleepers

  expect_output <<'END'
124
124
kept
360
124
[]
360
END
}

@test "commands for one context wait their turn" {
  start_live
  for n in 1 2 3 4; do shell "before=\$sum; sleep 0.05; sum=\$((before + $n))" & done
  wait
  shell 'echo $sum'

  expect_output <<'END'
10
END
}

@test "Python keeps its variables, and gives the last value" {
  echo 'name = "neighbour"' >other.py
  start_live -r low
  python 'import other; x = 6'
  python 'print(other.name); x * 7'
  result .results
  python 'def f(): 1 / 0
f()' 2>&1 | grep -v '[~^]$'
  python 'while True: pass' -q --timeout 0.3 2>/dev/null
  echo $?
  python 'raise SystemExit(3)'
  echo $?
  python 'x'
  refused 'keeps python' exec box --context py -c true

  expect_output <<'END'
neighbour
42
[{"text":"42"}]
Traceback (most recent call last):
  File "<command 3>", line 2, in <module>
    f()
  File "<command 3>", line 1, in f
    def f(): 1 / 0
ZeroDivisionError: division by zero
124
3
6
refused
END
}

@test "a matplotlib figure comes back as a picture, once" {
  /usr/bin/python3 -c 'import matplotlib' || exit 77
  start_live --profile build --network none -e PATH=/usr/bin:/bin
  python 'import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()'
  result '.results[0].png' | base64 -d | head -c 4 | tail -c 3
  python 'None'
  echo " $(result .results)"

  expect_output <<'END'
PNG []
END
}

@test "Node keeps its variables, and can await" {
  needs node
  echo 'exports.name = "neighbour"' >other.js
  start_live -r low
  node 'let x = 5; const other = require("./other")'
  node 'let x = await Promise.resolve(6); console.log(other.name); ({ answer: x * 7 })'
  result .results
  node 'null.field' 2>&1 | head -n 1 | cut -d: -f1
  node 'for (;;);' -q --timeout 0.5
  echo $?
  node 'await new Promise(() => {})' -q --timeout 0.3
  echo $?
  node 'x' 2>&1

  expect_output <<'END'
neighbour
{ answer: 42 }
[{"text":"{ answer: 42 }"}]
Uncaught TypeError
124
124
6
END
}

@test "blocked modules are blocked in a context too" {
  needs node
  start_live -r high
  python 'import json; json.dumps(1)'
  python 'import socket' -q 2>/dev/null
  result '.exit_code, .denials[0].subject'
  node 'require("path").basename("/a/b")'
  node 'require("net")' -q 2>/dev/null
  result '.exit_code, .denials[0].subject'

  expect_output <<'END'
'1'
1 socket
'b'
1 net
END
}
