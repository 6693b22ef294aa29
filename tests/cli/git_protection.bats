# Hooks and configuration are protected wherever git takes them from.

load ../support/harness

# Prints each path whose write is refused as read-only.
# shellcheck disable=SC2086 # It holds several arguments.
locked() { agtsbx ${OPTIONS:--r low} -- sh -c 'for f; do (echo >>$f) 2>&1 | grep -q Read-only && echo $f; done; echo .' - "$@" | xargs; }

@test "repositories inside the workspace are protected, at any depth and of any kind" {
  new_repository a/b/c/d/clone
  new_repository a/b/c/d/clone/inner
  git init -q --bare mirror.git
  git init -q --separate-git-dir "$PWD/apart" leaf
  new_repository "$T/main"
  git -C "$T/main" config core.hooksPath h
  git -C "$T/main" worktree add -q "$PWD/tree"
  mkdir tree/h
  cd a/b/c/d
  locked clone/file clone/.git/{config,hooks/x,HEAD} clone/inner/.git/config
  cd ../../../..
  locked a/b/c/d/clone/.git/config mirror.git/{config,hooks/x} leaf/{.git,file} apart/config tree/{h/x,file}
  OPTIONS='-r medium --rw a' locked a/file a/b/c/d/clone/.git/config
  agtsbx -r low -c 'mv a/b a/x' 2>&1 | grep -c busy

  expect_output <<'END'
clone/.git/config clone/.git/hooks/x clone/inner/.git/config .
a/b/c/d/clone/.git/config mirror.git/config mirror.git/hooks/x leaf/.git apart/config tree/h/x .
a/b/c/d/clone/.git/config .
1
END
}

@test "a tool can still replace its own clones" {
  new_repository build/_deps/fmt-src
  new_repository node_modules/x
  agtsbx -r low -c 'rm -r build node_modules'
  ls | wc -l

  expect_output <<<'0'
}

@test "a stage can remove a nested clone, and cannot change its hooks" {
  new_repository gone
  new_repository lib
  git -C lib config core.hooksPath h
  mkdir lib/h
  agtsbx -r low --stage s -c 'rm -rf gone; touch lib/file lib/h/pre-commit'
  agtsbx stage commit s --json | jq -c .left_out
  ls . lib | xargs

  expect_output <<'END'
["lib/h/pre-commit"]
.: lib lib: file h
END
}

@test "moving a clone in a stage does not destroy its configuration, and a session's patch holds no hook" {
  new_repository lib
  git -C lib config core.hooksPath h
  mkdir lib/h
  start_session
  as a 'echo x | tee lib/file lib/h/pre-commit >/dev/null'
  agtsbx session diff s --agent-id a | git apply --numstat | cut -f3
  agtsbx --stage s -- mv lib moved
  quietly agtsbx stage commit s
  grep -c hooksPath lib/.git/config

  expect_output <<'END'
lib/file
1
END
}

@test "files can be renamed and linked through the folders around a clone, also after a gap" {
  new_repository .
  new_repository src/vendor/lib
  touch a
  git add a
  agtsbx -r low -c 'git mv a src/a && ln src/a src/vendor/b && touch started; until [ -e go ]; do sleep 0.05; done; git mv src/a c' 2>"$T/err" &
  await ls started
  git -C src/vendor/lib config a.b c
  await grep -q replaced "$T/err"
  touch go
  wait $!
  echo $?
  git ls-files

  expect_output <<'END'
0
c
END
}

# bats test_tags=root
@test "a search for repositories that gives up says so" {
  mkdir w
  mount -t tmpfs -o size=1m,nr_inodes=21000 none w || exit
  cd w
  mkdir -p d{1..100}/e{1..201}
  agtsbx -r low -- true 2>&1 | grep -o 'over 20000 folders.*1 levels'

  expect_output <<<'over 20000 folders, so the hooks of a git repository more than 1 levels'
}

# bats test_tags=plain-user
@test "a clone cannot be kept from the search by closing its folder" {
  new_repository vendor/lib
  chmod 0 vendor
  agtsbx -r low -c 'chmod 755 vendor; echo planted >>vendor/lib/.git/config' 2>&1 | grep -c 'vendor is hidden'
  chmod 755 vendor
  grep -c planted vendor/lib/.git/config

  expect_output <<'END'
1
0
END
}

@test "in a subfolder, the hooks that lie there are protected" {
  new_repository .
  mkdir -p web/.husky/_
  touch web/more
  git config core.hooksPath web/.husky/_
  git config include.path ../web/more
  cd web
  locked file more .husky/_/pre-commit .husky/pre-commit

  expect_output <<<'more .husky/_/pre-commit .husky/pre-commit .'
}

@test "core.hooksPath is protected wherever git takes it from" {
  fresh() {
    cd "$(mktemp -d "$T/r.XXXX")"
    git init -q -b main .
    mkdir h
  }
  try() { echo "$(git config core.hooksPath) $(locked file h/x)"; }
  printf '[core]\nhooksPath = h\n' >"$T/more"
  {
    fresh
    git config extensions.worktreeConfig true
    git config --worktree core.hooksPath h
    try
    fresh
    GIT_CONFIG_SYSTEM=$T/more try
    fresh
    GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=h try
    fresh
    GIT_CONFIG_PARAMETERS="'a.b'='it'\\''s' 'Core.HooksPath'='h'" try
    fresh
    git config 'includeIf.onbranch:mai[n].path' "$T/more"
    try
    fresh
    git remote add o x
    git config 'includeIf.hasconfig:remote.*.url:x.path' "$T/more"
    try
    fresh
    git config "includeIf.gitdir:$T/**/r.*/.path" "$T/more"
    try
    fresh
    printf '\xef\xbb\xbf[core]\r\nhooksPath = h\r\n' >"$T/marked"
    git config include.path "$T/marked"
    try
    fresh
    echo '[a][CORE] hookspath="h" ; why' >>.git/config
    try
  } | uniq -c | xargs
  fresh
  git config includeIf.onbranch:later.path "$T/more"
  locked h/x
  fresh
  git config includeIf.gitdir:/elsewhere/.path "$T/more"
  locked h/x

  expect_output <<'END'
9 h h/x .
h/x .
.
END
}

@test "each worktree's own hooks, a monitor and a folder of dotfiles are protected" {
  new_repository .
  git config core.hooksPath .
  script_at tools/watch '#!/bin/sh'
  touch pre-push
  git worktree add -q tree
  mkdir tree/own
  git config extensions.worktreeConfig true
  git -C tree config --worktree core.hooksPath own
  git config core.fsmonitor tools/watch
  locked file pre-push tools/{watch,other} tree/{file,own/x} .git/description
  mkdir -p "$T/dotfiles/hooks"
  cd "$T/dotfiles"
  printf '[core]\nhooksPath = %s/hooks\n' "$PWD" >gitconfig
  ln -s "$PWD/gitconfig" ~/.gitconfig
  locked bashrc gitconfig hooks/x

  expect_output <<'END'
pre-push tools/watch tree/own/x .
gitconfig hooks/x .
END
}

@test "a setting that the user's git makes during a run is kept aside, not deleted" {
  new_repository .
  git config extensions.worktreeConfig true
  agtsbx -r low -c 'touch started; until [ -e go ]; do sleep 0.05; done' &
  await ls started
  git config --worktree user.name mine
  touch go
  wait
  grep -c mine .git/config.worktree.agtsbx-refused-*

  expect_output <<<'1'
}
