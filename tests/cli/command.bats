# How the command is started: its arguments, -c and its working directory.

load ../support/harness

@test "arguments arrive as they were given, and only -c goes through a shell" {
  agtsbx -- printf '[%s]' 'a b' '' '$HOME' '*' --timeout --
  echo
  agtsbx -c 'echo "$0 $1"; [[ $BASH ]] && echo bash' name first
  script_at bare 'echo no interpreter line'
  agtsbx -- ./bare

  expect_output <<'END'
[a b][][$HOME][*][--timeout][--]
name first
bash
no interpreter line
END
}

@test "agtsbx can be make's shell" {
  needs make
  printf 'all:\n\t@id -u && echo made >f\n' >Makefile
  AGTSBX_PROFILE=build make SHELL=agtsbx
  cat f

  expect_output <<'END'
1000
made
END
}

@test "the command starts in the caller's folder, or in --workdir" {
  mkdir -p project/sub
  echo x >project/sub/f
  echo x >data
  echo x >unseen
  agtsbx -r high --ro data -c 'echo "${PWD##*/}" *'
  agtsbx --workspace project -- ls
  agtsbx --workdir project/sub -- ls
  refused 'no folder' --workdir "$T" -- true

  expect_output <<'END'
work data
project
f
refused
END
}
