# The Landlock back end.

load ../support/harness

@test "the Landlock back end confines files, and keeps the caller's user" {
  echo seen >f
  echo x >.env
  echo x >"$T/note"
  landlock() { agtsbx --backend landlock "$@"; }
  [ "$(landlock -- id -u)" = "$(id -u)" ] && echo caller
  for act in 'cat f' 'cat .env' "cat $T/note" 'touch g' 'touch /tmp/agtsbx-test-escape' 'mktemp' 'touch ~/x' 'cat /etc/shadow'; do
    attempt landlock -c "$act"
  done | xargs
  attempt landlock -r low -- touch g
  attempt landlock --ro "$T/note" -- cat "$T/note"
  attempt ls "$(landlock -c 'echo $TMPDIR')"

  expect_output <<'END'
caller
yes EACCES EACCES EACCES EACCES yes yes EACCES
yes
yes
ENOENT
END
}

@test "the Landlock back end has no sockets, and keeps limits and denials" {
  landlock() { sandbox --backend landlock "$@"; }
  for family in AF_INET AF_UNIX; do attempt landlock -- python3 -c "import socket; socket.socket(socket.$family)"; done | xargs
  attempt landlock -- python3 -c 'import asyncio; asyncio.run(asyncio.sleep(0))'
  landlock -c 'az x; /usr/bin/curl; true'
  result '.denials[].subject, .layers.namespaces, .layers.landlock'
  landlock --timeout 300ms -- sleep 30
  result .outcome
  landlock --max-processes 3 -c 'for i in 1 2 3 4 5; do sleep 20 & done; wait'
  result .reason
  landlock --memory 32m -- python3 -c 'import time; b = b"x" * (80 << 20); time.sleep(20)'
  result .outcome
  echo 'import os' >a.py
  landlock -r high --out "$T/out" --code a.py
  result '.denials[].kind'

  expect_output <<'END'
EPERM EAFNOSUPPORT
yes
az curl unavailable enforced
timeout
process_limit
out_of_memory
module
END
}

@test "the Landlock back end refuses what it cannot do, and says what it does not hold" {
  refused 'needs a mount namespace' --backend landlock --ro /etc/hostname:/x -- true
  refused 'needs a mount namespace' --backend landlock --workspace-mode scratch -- true
  refused 'namespaces: it is unavailable' --backend landlock --require namespaces -- true
  git init -q .
  plan '.not_held | any(contains(".git/hooks"))' --backend landlock -r low
  plan .not_held -r low

  expect_output <<'END'
refused
refused
refused
true
[]
END
}

@test "the Landlock back end puts back hooks and configuration" {
  git init -q .
  script_at .git/hooks/pre-push 'exit 0'
  ln -s pre-push .git/hooks/pre-rebase
  cp -a .git "$T/before"
  for act in 'touch f' 'echo x >.git/hooks/pre-commit' 'git config core.pager evil' 'rm -r .git/hooks' 'chmod -x .git/hooks/pre-push' \
    'mv .git other; echo x >>other/config; ln -s other .git'; do
    sandbox --backend landlock -r low -c "$act"
    echo "$(result '[.denials[].subject | split("/")[-1]]')" "$(works diff -r --no-dereference .git/hooks "$T/before/hooks")" \
      "$(works cmp .git/config "$T/before/config")" "$(works test -x .git/hooks/pre-push)"
  done
  grep -c evil other/config.agtsbx-refused-*

  expect_output <<'END'
[] yes yes yes
["hooks"] yes yes yes
["config"] yes yes yes
["hooks"] yes yes yes
["hooks"] yes yes yes
["config","hooks"] yes yes yes
1
END
}

@test "the Landlock back end puts back a worktree's link to its repository" {
  new_repository "$T/main"
  git -C "$T/main" worktree add -q "$PWD/tree"
  cd tree
  cp .git "$T/before"
  sandbox --backend landlock -r low -c 'echo "gitdir: mine" >.git'
  result '.denials[].subject | split("/")[-1]'
  works cmp .git "$T/before"

  expect_output <<'END'
.git
yes
END
}
