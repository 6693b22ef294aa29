# --out.

load ../support/harness

@test "--out writes none of agtsbx's own files, and survives a clean step" {
  echo 'extends: low' >p.yaml
  export AGTSBX_PROFILE_DIR=$PWD/profiles
  agtsbx --profile ./p.yaml --log-dir logs --out . -c 'cd $AGTSBX_OUT; mkdir logs profiles; tee p.yaml logs/x profiles/x fine <<<x' >/dev/null
  cat p.yaml fine | xargs
  find logs profiles -name x | wc -l
  agtsbx -r low --out dist -c 'rmdir dist; echo result >$AGTSBX_OUT/f'
  cat dist/f

  expect_output <<'END'
extends: low x
0
result
END
}

@test "--out copies regular files, and follows no link on either side" {
  echo victim >"$T/victim"
  mkdir "$T/out"
  ln -s ../victim "$T/out/report"
  agtsbx --out "$T/out" -c 'cd $AGTSBX_OUT; echo new >report; mkdir -p d/e .git; echo deep >d/e/f; echo x >.git/config
  ln -s /etc/passwd link; mkfifo pipe; chmod 0 d/e/f d/e; exit 4' 2>"$T/err"
  echo $?
  cd "$T/out"
  find . ! -type d | sort | xargs
  cat report d/e/f ../victim | xargs
  grep -c 'left out' "$T/err"

  expect_output <<'END'
4
./d/e/f ./report
new deep victim
1
END
}

@test "--out cannot be made larger than the temporary space" {
  sandbox --tmp-size 1m --out "$T/out" -c 'truncate -s 50m $AGTSBX_OUT/holes'
  result '.exit_code, .reason'
  ls -A "$T/out" | wc -l

  expect_output <<'END'
125 output_lost
0
END
}
