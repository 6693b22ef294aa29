# `agtsbx cp`.

load ../support/harness

@test "a tree goes in and comes out, whatever its names and bytes" {
  mkdir -p "$T/tree/empty" "$T/tree/a b"
  head -c 1000000 /dev/urandom >"$T/tree/a b/"$'odd\n\xff'
  : >"$T/tree/nothing"
  script_at "$T/tree/run" '#!/bin/sh' 'echo ran'
  truncate -s 20m "$T/tree/holes"
  start_live
  agtsbx cp "$T/tree" box:/tmp
  inside -- /tmp/tree/run
  agtsbx cp box:/tmp/tree "$T/back"
  diff -r "$T/tree" "$T/back" && echo same
  stat -c %b "$T/back/holes"
  mkdir "$T/flat"
  agtsbx cp box:/tmp/tree/. "$T/flat"
  "$T/flat/run"
  echo piped | agtsbx cp - box:/tmp/new/file
  agtsbx cp box:/tmp/new/file -
  agtsbx cp --list box:/tmp/new | jq -c '[.name, .type, .size]'
  events file_copied '.operation'

  expect_output <<'END'
ran
same
0
ran
piped
["file","file",6]
unpack pack pack write read list
END
}

@test "cp has a command's rights, and no more" {
  echo secret >.env
  echo plain >plain
  start_live
  agtsbx cp box:plain -
  for act in "box:.env $T/out" "plain box:new" "box:$T $T/out" "box:/tmp/missing $T/out" "missing box:/tmp"; do
    # shellcheck disable=SC2086 # It is two words.
    agtsbx cp $act 2>&1 | sed 's/.*: //'
    echo "${PIPESTATUS[0]}"
  done
  agtsbx cp box:/dev/zero - 2>&1 | grep -c 'not a regular file'
  refused 'exactly one' cp plain other
  ls "$T/out" new 2>/dev/null

  expect_output <<'END'
plain
Permission denied
1
Read-only file system
1
No such file or directory
1
No such file or directory
1
No such file or directory
1
1
refused
END
}

@test "copying out makes no link and no repository, and writes through no link" {
  mkdir "$T/host" "$T/out"
  echo mine >"$T/host/file"
  new_repository .
  start_live -r low --network none
  inside -c "mkdir -p /tmp/t/.git /tmp/t/d; echo x | tee /tmp/t/{file,.git/config,d/file} >/dev/null; ln -s /etc /tmp/t/link; mkfifo /tmp/t/fifo; ln -s $T/host planted"
  ln -s "$T/host/file" "$T/out/file"
  agtsbx cp box:/tmp/t/. "$T/out" 2>&1 | grep -c 'and 2 more'
  (cd "$T/out" && find . -mindepth 1 -printf '%p %y\n' | sort)
  rm -r "$T/out/d"
  ln -s "$T/host" "$T/out/d"
  exit_status agtsbx cp box:/tmp/t/. "$T/out"
  (cd / && refused 'is a link' cp box:/tmp/t/file "$OLDPWD/planted/file")
  exit_status agtsbx cp box:/tmp/t/file .git/hooks/pre-commit
  cat "$T/host/file" .git/hooks/pre-commit 2>/dev/null

  expect_output <<'END'
1
./d d
./d/file f
./file f
1
refused
1
mine
END
}

@test "a copy that does not fit leaves the old file, and no part of the new one" {
  head -c 3000000 /dev/urandom >"$T/big"
  start_live --tmp-size 1m
  echo old | agtsbx cp - box:/tmp/file
  agtsbx cp "$T/big" box:/tmp/file 2>&1 | sed 's/.*: //'
  exit_status agtsbx cp - box:/tmp/file <"$T/big"
  inside -c 'ls -A /tmp; cat /tmp/file'

  expect_output <<'END'
No space left on device
1
file
old
END
}

@test "cp works at ring 3" {
  start_live -r high
  echo 'print("copied")' | agtsbx cp - box:/tmp/main.py
  inside -- python3 /tmp/main.py

  expect_output <<'END'
copied
END
}

@test "a command that swaps a folder for a link cannot lead cp, --code or --result out of the workspace" {
  mkdir d "$T/host"
  echo 'echo inside' >d/f.sh
  echo 'echo secret' >"$T/host/f.sh"
  ln -s "$T/host" link
  start_live -r low --network none --cpu unlimited
  quietly agtsbx exec box --detach --timeout 60 -- python3 -c 'import ctypes
while True: ctypes.CDLL(None).renameat2(-100, b"d", -100, b"link", 2)'
  for _ in $(seq 30); do
    agtsbx cp d/f.sh box:/tmp/f && agtsbx cp box:/tmp/f -
    agtsbx exec box --code d/f.sh
    agtsbx exec box --result d/result -- true
  done 2>/dev/null | sed 's/echo //' | sort -u
  ls "$T/host"

  expect_output <<'END'
inside
f.sh
END
}

@test "copying out does not replace the link that names the profile" {
  mkdir real
  cp "$(profile)" real/p.yaml
  ln -s real/p.yaml p.yaml
  start_live --profile ./p.yaml --workspace-mode rw
  inside -c 'mkdir /tmp/o; echo "extends: low" >/tmp/o/p.yaml'
  agtsbx cp box:/tmp/o/. . 2>&1 | grep -c 'left out'
  readlink p.yaml

  expect_output <<'END'
1
real/p.yaml
END
}
