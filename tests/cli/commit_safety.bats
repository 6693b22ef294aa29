# No write that was acknowledged disappears: not by a race, a look, a full disk or a crash.

load ../support/harness

@test "random runs, looks, edits, commits and kills lose no write" {
  needs strace git
  for seed in 1 2; do
    mkdir "$T/$seed"
    (
      cd "$T/$seed"
      AGTSBX_STATE_DIR=$T/state$seed python3 "$CHECKOUT/tests/support/stage_model.py" $seed 100
    )
  done | sort -u

  expect_output <<<'agrees, with conflicts, killed commits, killed runs, patches'
}

@test "of two commits at once one wins whole, whoever makes them" {
  needs strace
  fill() {
    rm -rf sub
    mkdir sub
    for i in $(seq 20); do echo old >"sub/f$i"; done
  }
  write='for f in $(find . -name "f*"); do echo $W >$f; done'
  # The first is held up between its check for conflicts and its first write.
  race() {
    strace -f -qq -o /dev/null -e trace=syncfs -e inject=syncfs:delay_enter=500000:when=1 agtsbx "${@:2}" >/dev/null &
    first=$!
    await sh -c 'find . -name ".agtsbx-commit-*" | grep .'
    second=$(eval "exit_status $1")
    wait $first
    echo "$? $second $(cat sub/* | uniq -c | xargs) $(find . -name '*.agtsbx-*' | wc -l)"
  }
  stage() { agtsbx --stage "$1" -e "W=$1" -c "$write"; }
  fill
  stage a
  stage b
  race 'agtsbx stage commit b' stage commit a
  fill
  stage c
  (
    cd sub
    stage inner
  )
  race 'agtsbx stage commit inner' stage commit c
  fill
  stage d
  (
    cd sub
    stage first
  )
  race 'agtsbx stage commit d' stage commit first
  fill
  stage e
  AGTSBX_STATE_DIR=$T/other stage far
  race 'env AGTSBX_STATE_DIR=$T/other agtsbx stage commit far' stage commit e
  fill
  start_session
  as a "W=session; $write"
  quietly commit a
  write_saga "id: one, run: 'W=saga; $write'"
  quietly agtsbx saga run "$T/saga.yaml" --stage saga
  race 'agtsbx stage commit saga' session close s --apply

  expect_output <<'END'
0 1 20 a 0
0 1 20 c 0
0 1 20 first 0
0 1 20 e 0
0 1 20 session 0
END
}

@test "a script's own flock on the workspace does not hold its commit up" {
  agtsbx --stage s -- touch f
  flock . agtsbx stage commit s

  expect_output <<<'added     f'
}

@test "an interrupted commit keeps the paths that it has yet to write, and a look does not finish it" {
  needs strace
  echo old | tee a b c >/dev/null
  agtsbx --stage s -c 'echo s >a; echo s >b'
  agtsbx --stage t -c 'echo t >b'
  agtsbx --stage u -c 'echo u >c'
  killed_at renameat,renameat2 2 agtsbx stage commit s
  agtsbx stage diff s --json | jq -r .reason
  cat a b | xargs
  agtsbx stage commit t 2>&1 | grep -o 'interrupted commit of the stage s'
  exit_status agtsbx stage commit u
  exit_status agtsbx stage commit s
  cat ./* | xargs
  ls -A | xargs

  expect_output <<'END'
interrupted
s old
interrupted commit of the stage s
0
0
s s u
a b c
END
}

@test "a write stays in its stage while the real folder happens to be the same" {
  fill() {
    rm -rf a b d n
    mkdir d
    echo old | tee a b d/c >/dev/null
  }
  act='echo new >a; rm -r b d; mkdir n; echo new >n/f'
  fill
  sh -c "$act"
  expected=$(describe_tree)
  for AGTSBX_STATE_DIR in "$AGTSBX_STATE_DIR" state; do
    for look in 'stage diff s' '--stage s -- true'; do
      fill
      agtsbx --stage s -c "$act"
      agtsbx stage diff s | git apply
      # shellcheck disable=SC2086 # It holds several arguments.
      agtsbx $look
      fill
      quietly agtsbx stage commit s
      [ "$(describe_tree)" = "$expected" ] && echo kept
    done
  done | xargs

  expect_output <<<'kept kept kept kept'
}

@test "a session keeps a write that equals the real file or another agent's" {
  echo 0 | tee count f gone >/dev/null
  start_session --isolation read-committed
  as a 'echo 1 >count; mkdir d'
  as b 'echo 1 >count; mkdir d'
  quietly commit b
  as a true
  commit a --json | jq -c '[.conflicts[].path]'
  as c 'echo new >f; rm gone'
  agtsbx session diff s --agent-id c | git apply
  agtsbx session diff s --agent-id c
  quietly agtsbx session show s
  quietly commit c
  echo 0 | tee f gone >/dev/null
  quietly agtsbx session close s --apply
  cat f
  ls | xargs

  expect_output <<'END'
["count"]
new
count d f
END
}

@test "a commit that fails at any step changes nothing, and can be repeated" {
  needs strace
  fill() {
    rm -rf ./*
    mkdir -m 750 d m
    echo old | tee a b f d/c >/dev/null
    truncate -s 5m big
  }
  act='echo new >a; echo new >big; rm b f; mkdir f; echo new >f/g; rm -r d; ln -s a d; chmod 700 m'
  fill
  sh -c "$act"
  expected=$(describe_tree)
  fill
  before=$(describe_tree)
  agtsbx --stage s -c "$act"
  fails_at() { strace -f -qq -o /dev/null -e "trace=$1" -e "inject=$1:error=ENOSPC:when=$2" agtsbx stage commit s 2>&1 | grep -o 'nothing was committed'; }
  for place in 'mkdirat 1' 'mkdirat 2' 'renameat,renameat2 '{1..3} 'renameat2 2' 'syncfs '{1..2}; do
    # shellcheck disable=SC2086 # It holds several arguments.
    fails_at $place
    [ "$(describe_tree)" = "$before" ] || echo "half done at $place"
  done | uniq -c | xargs
  quietly agtsbx stage commit s
  [ "$(describe_tree)" = "$expected" ] && echo committed

  expect_output <<'END'
8 nothing was committed
committed
END
}

# bats test_tags=root
@test "a commit is whole or nothing when inodes run out, on any of its disks" {
  mkdir w
  mount -t tmpfs -o size=1m,nr_inodes=30 none w || exit
  cd w
  echo old >a
  echo old >z
  try() {
    refused 'No space' stage commit s
    find . -mindepth 1 | sort | xargs
    cat a z | xargs
    mount -o remount,nr_inodes=500 "$1"
    quietly agtsbx stage commit s
    cat a z | xargs
  }
  agtsbx --stage s -c 'echo 1 | tee a z >/dev/null; mkdir d{1..60}'
  try "$PWD"
  rmdir d*
  mkdir m
  mount -t tmpfs -o size=1m,nr_inodes=10 none m || exit
  agtsbx --stage s -c 'echo 2 | tee a z m/{1..20} >/dev/null'
  try "$PWD/m"

  expect_output <<'END'
refused
./a ./z
old old
1 1
refused
./a ./m ./z
1 1
2 2
END
}

# bats test_tags=root
@test "work can be discarded on a full state disk, and that is recorded" {
  mkdir "$AGTSBX_STATE_DIR"
  mount -t tmpfs -o size=8m,nr_inodes=300,mode=700 none "$AGTSBX_STATE_DIR" || exit
  start_session
  fill_up() { head -c 9m /dev/zero >>"$AGTSBX_STATE_DIR/other" 2>/dev/null; }
  agtsbx --stage t -c 'head -c 1m /dev/zero >big'
  as a 'head -c 1m /dev/zero >big'
  fill_up
  exit_status agtsbx stage discard t
  fill_up
  exit_status agtsbx session discard s --agent-id a
  rm "$AGTSBX_STATE_DIR/other"
  agtsbx --stage t -c 'touch {1..400}' 2>/dev/null
  exit_status agtsbx stage discard t
  agtsbx stage list --json
  events stage_discarded,session_discarded .type

  expect_output <<'END'
0
0
0
[]
stage_discarded session_discarded stage_discarded
END
}

@test "resolving a session's conflict does not hide the user's own edit" {
  echo old >f
  start_session
  as a 'echo a >>f'
  echo user >>f
  as b 'echo b >>f'
  quietly commit b
  quietly commit a --resolve mine
  agtsbx session close s --apply --json | jq -c .conflicts
  xargs <f

  expect_output <<'END'
["f"]
old user
END
}

@test "a file that a session added and removed again is no conflict later" {
  start_session
  for act in 'echo a >f' 'rm f'; do
    as a "$act"
    quietly commit a
  done
  echo user >f
  as a 'echo a >>f'
  quietly commit a
  agtsbx session close s --apply

  expect_output <<<'modified  f'
}

@test "large files that are hard links of each other are removed whole" {
  mkdir t
  truncate -s 5m t/a
  ln t/a t/b
  agtsbx --stage s -- rm -r t
  exit_status agtsbx stage commit s
  ls -A | wc -l

  expect_output <<'END'
0
0
END
}
