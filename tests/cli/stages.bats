# Stages. Each act is also done for real on a copy, which says what a commit has to give.

load ../support/harness

@test "a commit, and a patch, give what the same acts give outside" {
  fill() {
    mkdir -p d/e keep was-folder
    for f in a b mode was-file d/c d/e/f keep/k was-folder/x 'odd "name' $'bad\xff\nname'; do echo old >"$f"; done
    ln -s a link
  }
  first='echo new >a; rm b bad*; chmod +x mode; rm -r d; mkdir -p d/e; echo new >d/e/g; ln -sf keep link; echo more >>odd*; touch keep/k'
  second='rm was-file; mkdir was-file; printf "\0\1\2" >was-file/binary; rm -r was-folder; printf bare >was-folder; mv keep moved; ln a a2'
  expected=$(
    mkdir "$T/real"
    cd "$T/real"
    fill
    bash -c "$first; $second"
    describe_tree
  )
  for state in "$AGTSBX_STATE_DIR" state; do
    mkdir "$T/w"
    cd "$T/w"
    fill
    cp -a . "$T/patched"
    before=$(describe_tree)
    export AGTSBX_STATE_DIR=$state
    agtsbx --stage s -c "$first"
    sandbox --stage s -c "$second"
    result '.changes | map(select(.path | test("^(b|a|keep/|was-file/)$")) | .change)'
    agtsbx stage list --json | jq '.[].by_copy'
    [ "$(describe_tree)" = "$before" ] && echo untouched
    agtsbx stage diff s | (
      cd "$T/patched"
      git apply
      [ "$(describe_tree)" = "$expected" ] && echo patched
    )
    quietly agtsbx stage commit s
    agtsbx stage list --json
    [ "$(describe_tree)" = "$expected" ] && echo committed
    cd
    rm -r "$T"/{w,patched}
  done

  expect_output <<'END'
["modified","deleted","deleted","modified"]
false
untouched
patched
[]
committed
["modified","deleted","deleted","modified"]
true
untouched
patched
[]
committed
END
}

@test "a later run can use what an earlier one made" {
  agtsbx --stage s -c 'mkdir sub; printf "#!/bin/sh\necho script\n" >sub/tool; chmod +x sub/tool; echo "print(1)" >a.py; echo X=1 >.env'
  agtsbx --stage s -- sub/tool
  agtsbx --stage s --workdir sub -- ./tool
  agtsbx --stage s --code a.py
  attempt agtsbx --stage s -- cat .env
  mkdir real
  cd real
  agtsbx --stage s -- ../sub/tool
  attempt agtsbx --stage s --workspace-mode ro -- touch f
  cd "$T"
  mkdir other
  cd other
  refused 'belongs to the workspace' --stage s -- true

  expect_output <<'END'
script
script
1
EACCES
script
EROFS
refused
END
}

@test "a stage is refused where it cannot be had, and a preview makes none" {
  refused 'ring 3' -r high --stage s -- true
  refused landlock --backend landlock --stage s -- true
  refused 'not a name' --stage ../s -- true
  refused 'nothing to stage' --stage s --workspace-mode scratch -- true
  refused 'neither is given' --storage 1m -- true
  plan '.mounts[] | select(.kind == "staged").writable' --stage s
  agtsbx stage list --json
  refused 'no stage s' stage commit s

  expect_output <<'END'
refused
refused
refused
refused
refused
true
[]
refused
END
}

@test "runs of one stage take turns, and a killed launcher's writes stay" {
  mkdir "$T/signs"
  agtsbx --stage s --rw "$T/signs" -c "echo first >>log; touch $T/signs/started; sleep 30" &
  first=$!
  await ls "$T/signs/started"
  agtsbx --stage s -c 'echo second >>log' &
  await listed awaiting_stage 1
  kill -KILL $first
  wait
  quietly agtsbx stage commit s
  xargs <log

  expect_output <<<'first second'
}

@test "a change outside is a conflict, whenever it is made, and a mere touch is none" {
  mkdir "$T/signs"
  try() {
    rm -rf ./*
    mkdir d
    echo old | tee a b d/c >/dev/null
    agtsbx --stage s -c "echo staged >b; $1"
    eval "$2"
    echo "$(agtsbx stage commit s --json | jq -c .conflicts) $(cat b)"
    agtsbx stage discard s >/dev/null 2>&1
  }
  try 'echo x >a' 'cp -p a ref; echo new >a; touch -r ref a'
  try 'echo x >a' 'rm a'
  try 'rm a' 'echo x >>a'
  try 'echo x >new' 'echo y >new'
  try 'rm -r d' 'echo y >d/mine'
  try 'echo x >d/new' 'rm -r d'
  try 'echo x >a' 'touch a; echo y >d/c; chmod 700 d'
  try 'touch a' 'echo y >a'
  agtsbx --stage s --rw "$T/signs" -c "echo x >>a; touch $T/signs/1; until [ -e $T/signs/2 ]; do sleep 0.05; done" &
  await ls "$T/signs/1"
  echo mine >a
  touch "$T/signs/2"
  wait
  exit_status agtsbx stage commit s
  cat a

  expect_output <<'END'
["a"] old
["a"] old
["a"] old
["new"] old
["d/mine"] old
["d"] old
[] staged
[] staged
1
mine
END
}

@test "what is moved or removed outside is a conflict too" {
  mkdir "$T/signs"
  fill() {
    rm -rf ./* "$T"/signs/*
    mkdir d other
    echo old >a
    echo old >d/f
    echo mine >other/f
    sleep 0.05
  }
  verdict() {
    agtsbx stage commit s --json | jq -c .conflicts
    agtsbx stage discard s >/dev/null 2>&1
  }
  during() {
    fill
    agtsbx --stage s --rw "$T/signs" -c "$1; touch $T/signs/1; until [ -e $T/signs/2 ]; do sleep 0.05; done" &
    await ls "$T/signs/1"
    sleep 0.02
    eval "$2"
    touch "$T/signs/2"
    wait
    verdict
  }
  fill
  agtsbx --stage s -c 'rm -r d; mkdir d'
  mv other d/
  verdict
  during 'echo x >>a' 'mv a b'
  during 'echo x >>d/f' 'mv d old; mv other d'
  during 'echo x >d/new' 'chmod 700 d'
  during 'echo x >new; echo x >>d/f' 'echo y >mine; echo y >d/mine'

  expect_output <<'END'
["d/other","d/other/f"]
["a"]
["d/f"]
["d"]
[]
END
}

@test "no named path goes round a stage, and git's rules are those at the commit" {
  new_repository .
  mkdir d
  echo a >a
  git add a
  # shellcheck disable=SC2086 # It holds several arguments.
  for option in '--rw .' '--ro .' '--rw d' '--rw d:/data'; do refused 'would go round' --stage s $option -- true; done | xargs
  touch a
  sandbox --stage s -c 'git status >/dev/null; mkdir hooks; echo x >hooks/pre-commit'
  result '[.changes[].path]'
  git config core.hooksPath hooks
  agtsbx stage commit s --json | jq -c .left_out

  expect_output <<'END'
refused refused refused refused
["hooks/","hooks/pre-commit"]
["hooks"]
END
}

@test "a commit follows no link, whether the run or the workspace has it" {
  mkdir "$T/victim" d
  echo safe >"$T/victim/f"
  echo old >d/f
  ln -s "$T/victim" was-link
  agtsbx --stage s -c "rm -r d was-link; ln -s $T/victim d; mkdir was-link; echo new >was-link/f"
  agtsbx stage diff s | grep -c safe
  quietly agtsbx stage commit s
  cat "$T/victim/f" was-link/f | xargs
  stat -c %F d was-link
  mkdir e
  agtsbx --stage s -c 'echo new >e/f'
  rmdir e
  ln -s "$T/victim" e
  exit_status agtsbx stage commit s
  cat "$T/victim/f"

  expect_output <<'END'
0
safe new
symbolic link
directory
1
safe
END
}

@test "a commit leaves protected paths alone" {
  new_repository .
  echo SECRET=1 >.env
  before=$(cksum .git/config .env)
  agtsbx -r medium --stage s -c 'echo x >.git/hooks/pre-commit; echo x >>.git/config; rm -f .env; mv .git gone
  git init -q inner; echo x >inner/.git/hooks/pre-push; echo "gitdir: x" >inner/.git/link; mkdir w; echo "gitdir: ../inner/.git" >w/.git
  echo f >f; git add f; git -c user.name=Test -c user.email=test@example.test commit -qm staged; echo .. >.git/commondir' 2>/dev/null
  agtsbx stage commit s --json | jq -c .left_out
  [ "$before" = "$(cksum .git/config .env)" ] && ls .git/hooks | grep -cv sample
  git log --format=%s | xargs

  expect_output <<'END'
[".git/commondir","inner/.git/config","inner/.git/hooks","w/.git"]
0
staged first
END
}

@test "what a run closes or makes odd does not stop a commit or a discard" {
  act='mkdir -p closed/inner; echo x >closed/inner/f; chmod 0 closed/inner/f; chmod 500 closed/inner; chmod 0 closed; mkfifo pipe'
  sandbox --stage s -c "$act"
  result .change_count
  agtsbx stage diff s | grep -c '^+x'
  quietly agtsbx stage commit s
  stat -c %a closed
  chmod -R u+rwx closed
  cat closed/inner/f
  ls
  agtsbx --stage t -c "mkdir n; cd n; $act; mkdir -p $(printf 'd/%.0s' {1..300})" 2>&1 | grep -c 'too deep'
  quietly agtsbx stage discard t
  find "$AGTSBX_STATE_DIR/stages/v1" -mindepth 1 -type d | wc -l

  expect_output <<'END'
3
1
0
x
closed
1
0
END
}

@test "a stage has a size limit" {
  sandbox --stage s --storage 1m -c 'head -c 500k /dev/zero >a'
  result .outcome
  sandbox --stage s --storage 1m -c 'head -c 8m /dev/zero >b; true'
  result '.reason, .exit_code'
  agtsbx stage list --json | jq '.[].bytes < 2e6'
  refused 'holds more than 1m' --stage s --storage 1m -- true
  attempt agtsbx --stage s --storage 2m -- rm b
  sandbox --stage t --profile "$(profile 'resources: {storage: 1m}')" -c 'for i in {1..40}; do head -c 100k /dev/zero >$i; done; sleep 30'
  result .reason

  expect_output <<'END'
exited
storage_limit 137
true
refused
yes
storage_limit
END
}

@test "a commit that is killed at any step is finished, or has changed nothing" {
  needs strace
  fill() {
    rm -rf "$T/w"
    mkdir -p "$T/w/d"
    cd "$T/w"
    echo old | tee a b f d/c >/dev/null
  }
  act='echo new >a; rm b f; mkdir f; echo new >f/g; rm -r d; ln -s a d'
  fill
  sh -c "$act"
  expected=$(describe_tree)
  for call in mkdirat copy_file_range fsync syncfs rename renameat renameat2 unlinkat chmod; do
    for ((n = 1; ; n++)); do
      fill
      before=$(describe_tree)
      agtsbx --stage s -c "$act"
      killed_at "?$call" $n agtsbx stage commit s || break
      agtsbx --stage s -- true 2>/dev/null
      now=$(describe_tree)
      if [ "$now" = "$before" ]; then echo rolled-back; elif [ "$now" = "$expected" ]; then echo finished; else echo "half done at $call $n"; fi
      quietly agtsbx stage commit s
      [ "$(describe_tree)" = "$expected" ] || echo "wrong after $call $n"
    done
  done | sort -u

  expect_output <<'END'
finished
rolled-back
END
}

@test "a commit is finished whatever was changed after the crash, and keeps that" {
  needs strace
  mkdir z
  echo old | tee a b >/dev/null
  agtsbx --stage s -c 'echo new | tee a b z/z' >/dev/null
  killed_at renameat,renameat2 2 agtsbx stage commit s
  agtsbx stage list --json | jq -r '.[].state'
  echo mine >b
  rm -r z .agtsbx-commit-*
  quietly agtsbx stage commit s
  cat a b z/z b.agtsbx-kept-* | xargs

  expect_output <<'END'
interrupted
new new new mine
END
}

# bats test_tags=root
@test "root commits as the workspace's owner, and a workspace with a mount is copied" {
  chown 1500:1500 .
  agtsbx --stage s -c 'mkdir d; echo x >d/f'
  quietly agtsbx stage commit s
  stat -c %u:%g d d/f | xargs
  mkdir m
  mount -t tmpfs -o size=1m,uid=1500,gid=1500 none m || exit
  echo old >m/f
  chown 1500:1500 m/f
  agtsbx --stage s -c 'cat m/f; echo new >m/f'
  cat m/f
  quietly agtsbx stage commit s
  cat m/f
  ls -A m

  expect_output <<'END'
1500:1500 1500:1500
old
old
new
f
END
}

# bats test_tags=root
@test "a commit to a full disk changes nothing" {
  mkdir w
  mount -t tmpfs -o size=1m none w || exit
  cd w
  echo old >a
  agtsbx --stage s -c 'echo new >a; head -c 2m /dev/zero >z'
  refused 'No space' stage commit s
  ls -A
  cat a
  agtsbx --stage s -- cat a

  expect_output <<'END'
refused
a
old
new
END
}

# bats test_tags=root
@test "with the state on overlayfs, as in a container, a stage is a copy" {
  mkdir "$T"/{lower,layers} "$AGTSBX_STATE_DIR"
  mount -t tmpfs -o size=16m none "$T/layers" || exit
  mkdir "$T"/layers/{upper,work}
  mount -t overlay -o "lowerdir=$T/lower,upperdir=$T/layers/upper,workdir=$T/layers/work" none "$AGTSBX_STATE_DIR" || exit
  mkdir d
  touch d/old gone
  agtsbx --stage s -c 'rm -r d gone'
  agtsbx --stage s -c 'mkdir d; touch d/new'
  agtsbx stage list --json | jq '.[].by_copy'
  agtsbx --stage s -- find . -type f
  quietly agtsbx stage commit s
  find . -type f

  expect_output <<'END'
true
./d/new
./d/new
END
}
