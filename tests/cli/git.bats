# Git works inside, and what it would run outside stays the user's.

load ../support/harness

@test "a commit has the user's name, and no credential comes along" {
  git config --global user.name 'A "Quoted" Name'
  git config --global user.email a@example.test
  git config --global http.extraHeader 'Authorization: hunter2'
  echo hunter2 >~/.git-credentials
  git init -q .
  echo x >f
  agtsbx -r low -c 'git add f && git commit -qm x && git gc -q; git config -l | grep -c hunter2; git status --porcelain'
  git log --format='%an %ae'
  agtsbx -- git log --format=%s

  expect_output <<'END'
0
A "Quoted" Name a@example.test
x
END
}

@test "hooks and configuration cannot be changed, replaced or carried away" {
  new_repository .
  mkdir .husky
  touch extra
  git config core.hooksPath .husky
  git config include.path ../extra
  before=$(
    cat .git/config
    ls .git/hooks
  )
  agtsbx -r low -c 'for act in "touch .git/hooks/x" "mv .git/hooks .git/h" "git config a.b c" "rm .git/config" "mv .git g" \
  "touch .husky/x" "cp .git/HEAD extra" "git branch fine"; do $act && echo "$act"; done' 2>"$T/err"
  causes <"$T/err"
  [ "$before" = "$(
    cat .git/config
    ls .git/hooks
  )" ] && echo unchanged
  agtsbx -r low --rw .git/config -c 'git config a.b lifted; touch .git/hooks/x && echo hook'
  git config a.b

  expect_output <<'END'
git branch fine
EROFS EBUSY EBUSY EBUSY EBUSY EROFS EROFS
unchanged
lifted
END
}

@test "what cannot be covered is undone and reported" {
  new_repository .
  rm -r .git/hooks
  sandbox -r low -c 'echo /x >.git/commondir; mkdir .git/hooks; touch .git/hooks/pre-commit; chmod 0 .git/hooks; chmod 500 .git' 2>"$T/err"
  result '.denials[] | .kind, (.subject | sub(".*/work/"; ""))'
  grep -oE 'removed|moved aside' "$T/err" | xargs
  ls -d .git/{commondir,hooks}* 2>/dev/null | sed 's/[0-9]*$//'

  expect_output <<'END'
path .git/commondir path .git/hooks
removed moved aside
.git/hooks.agtsbx-refused-
END
}

@test "a hooks folder that is a link is protected at both ends" {
  new_repository .
  rm -r .git/hooks
  mkdir shared
  ln -s ../shared .git/hooks
  agtsbx -r low -c 'touch shared/x || echo one; rm .git/hooks || echo two' 2>"$T/err" | xargs
  causes <"$T/err"

  expect_output <<'END'
one two
EROFS EBUSY
END
}

@test "a submodule's hooks, configuration and link are protected too" {
  new_repository "$T/library"
  new_repository .
  git -c protocol.file.allow=always submodule -q add "$T/library" libs/a
  agtsbx -r low -c 'for act in "touch .git/modules/libs/a/hooks/x" "git -C libs/a config a.b c" "rm libs/a/.git" "mv libs l" \
  "mv .git/modules .git/m" "git -C libs/a branch fine"; do $act && echo "$act"; done' 2>"$T/err"
  causes <"$T/err"
  cd libs/a
  agtsbx -r low -c 'git branch inner; git config a.b c || echo protected' 2>"$T/err"
  causes <"$T/err"
  git branch --list inner | xargs

  expect_output <<'END'
git -C libs/a branch fine
EROFS EBUSY EBUSY EBUSY EBUSY
protected
EBUSY
inner
END
}

@test "a linked worktree commits, and reaches nothing else of its main checkout" {
  new_repository "$T/main"
  echo secret >"$T/main/untracked"
  git -C "$T/main" worktree add -q "$PWD/tree"
  cd tree
  agtsbx -r low -c "git -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m second
  cat $T/main/untracked; touch $T/main/.git/hooks/x || echo one; echo >.git || echo two
  echo /x >$T/main/.git/worktrees/tree/commondir || echo three" 2>"$T/err" | xargs
  causes <"$T/err"
  git log --format=%s | xargs
  attempt agtsbx -- git branch other

  expect_output <<'END'
one two three
ENOENT EROFS EROFS EROFS
second first
EROFS
END
}

@test "a worktree that is out of sight is not pruned, and one that is gone still is" {
  new_repository .
  for tree in "$T/far" hidden; do
    git worktree add -q "$tree"
    echo x >"$tree/f"
    git -C "$tree" add f
  done
  git worktree add -q "$T/gone"
  rm -r "$T/gone"
  git config gc.worktreePruneExpire now
  agtsbx -r low --hide hidden -- git worktree prune --dry-run -v 2>&1 | cut -d: -f1
  git worktree prune
  agtsbx -r low --hide hidden -c 'git worktree prune && git gc -q; echo $?; git worktree remove --force far || echo kept' 2>"$T/err"
  grep -o 'cannot remove working tree' "$T/err"
  git worktree add -q "$T/start"
  (
    cd "$T/start"
    agtsbx -r low -- git worktree prune
  )
  agtsbx -r low --stage s -- git worktree prune
  quietly agtsbx stage commit s
  git -C "$T/far" status --short
  git -C hidden status --short

  expect_output <<'END'
Removing worktrees/gone
0
kept
cannot remove working tree
A  f
A  f
END
}
