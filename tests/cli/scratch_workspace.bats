# --workspace-mode scratch.

load ../support/harness

@test "a scratch workspace takes writes and keeps none" {
  mkdir 'd,e:f'
  cd 'd,e:f'
  mkdir sub
  echo old | tee f sub/g .env >/dev/null
  agtsbx --workspace-mode scratch -c 'echo new >f; rm sub/g; mkdir more; cat f .env; ls' 2>"$T/err" | xargs
  cat f sub/g | xargs
  ls | xargs
  grep -c discarded "$T/err"

  expect_output <<'END'
new f more sub
old old
f sub
1
END
}
