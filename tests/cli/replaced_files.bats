# A hidden or protected file that the host replaces during a run.

load ../support/harness

noticed() { [ "$(grep -c ' outside the sandbox' "$T/err")" -ge "${GAPS:-1}" ]; }

# during ACT CHECK OPTION...: the host acts while a run waits, and the run then checks. It goes on once agtsbx has
# said as many times as $GAPS that a file was replaced.
during() {
  mkdir -p "$T/signs"
  rm -f "$T"/signs/*
  sandbox --rw "$T/signs" "${@:3}" -c "touch $T/signs/1; until [ -e $T/signs/2 ]; do sleep 0.05; done; $2" 2>"$T/err" &
  await ls "$T/signs/1"
  eval "$1"
  await noticed
  touch "$T/signs/2"
  wait
}

@test "git's configuration is protected again after the user changes it, and the gap is recorded" {
  new_repository .
  during 'git config user.name mine' 'git config user.name; (echo >>.git/config) 2>&1 | grep -o Read-only' -r low --fail-on-denial
  result '.exit_code, (.protection_gaps[] | (.path | sub(".*/work/"; "")), .restored, .count)'
  grep -c 'Unprotected.*\.git/config' "$(result .log_file)"
  events run_finished '.protection_gaps | length'

  expect_output <<'END'
mine
Read-only
0 .git/config true 1
1
1
END
}

@test "a hidden file is hidden again however it is saved" {
  for save in 'sed -i s/old/new/ d/key' 'mv d/key d/key~; echo new >d/key; rm d/key~' 'rm d/key; sleep 0.1; echo new >d/key' \
    'mv d before; mkdir d; sleep 0.1; echo new >d/key' 'rm d/key; mkdir d/key'; do
    rm -rf d before
    mkdir d
    echo old >d/key
    during "$save" 'cat d/key 2>&1 | grep -o "Permission denied"' --hide d/key
  done | uniq -c | xargs

  expect_output <<<'5 Permission denied'
}

@test "a replaced hooks folder and --ro file are read-only again, and their folders cannot be moved" {
  new_repository .
  touch locked
  GAPS=3 during 'cp -a .git copy; rm -rf .git; mv copy .git; touch new; mv new locked' \
    '{ touch .git/hooks/x .git/config locked; mv .git g; } 2>&1 | sed "s/.*: //"; touch .git/other && echo writable' -r low --ro locked | uniq -c | xargs

  expect_output <<<'3 Read-only file system 1 Device or resource busy 1 writable'
}

@test "what a run puts in the place of a protected file that the host removed is moved aside" {
  new_repository .
  touch more
  git config include.path ../more
  during 'rm more' 'echo "[core] fsmonitor = planted" >new; mv new more' -r low
  git config core.fsmonitor || grep -c planted more.agtsbx-refused-*
  result '.protection_gaps[].restored'

  expect_output <<'END'
1
false
END
}

@test "a denied program that is upgraded during a run stays denied" {
  script_at "$T/tools/bin/deploy" '#!/bin/sh' 'echo old'
  PATH=$T/tools/bin:$PATH
  during 'sed -i s/old/new/ "$T/tools/bin/deploy"' "grep -c 'echo new' $T/tools/bin/deploy" -r low --deny deploy

  expect_output <<<'0'
}

@test "in a stage or a scratch workspace a replaced file never loses its cover" {
  for way in '--stage s' '--workspace-mode scratch'; do
    echo old >.env
    # shellcheck disable=SC2086 # It holds several arguments.
    GAPS=0 during 'sed -i s/old/new/ .env' 'cat .env 2>&1 | grep -o "Permission denied"' $way
    result .protection_gaps
  done | xargs

  expect_output <<<'Permission denied [] Permission denied []'
}

@test "under another engine, a run ends when a hidden file is replaced" {
  needs runc
  echo old >.env
  during 'sed -i s/old/new/ .env' 'cat .env' --backend oci
  result '.reason, .exit_code, .protection_gaps[].restored'

  expect_output <<<'protection_lost 137 false'
}
