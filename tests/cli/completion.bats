# Completion follows the help, and works in the real shells.

load ../support/harness

next() { agtsbx completion --suggest -- "$@" | cut -f1 | paste -sd ' '; }

# Presses Tab after each line in the interactive shell $shell, after the command $setup, and prints what the line has become.
type_and_complete() {
  touch 'data file.csv' onefile
  mkdir onedir
  script_at "$T/bin/peculiar-tool" true
  PATH=$PATH:$T/bin
  open_terminal
  enter "PATH=$PATH exec $shell"
  enter "$setup; echo re''ady"
  await shows '^ready'
  number=0
  for line in doc 'stage comm' '--risk-l' '-r hi' '--backend=gv' '--require landlock,cg' '--profile bu' '--code dat' \
    '--out one' '--ro=dat' 'why -r low read dat' '--backend=oci -- peculiar-t' '-- cat dat' 'why exec peculiar-t'; do
    number=$((number + 1))
    keys -l "agtsbx $line"
    keys Tab
    keys C-a
    keys -l "echo got$number "
    keys Enter
    see "^got$number .*" | cut -d ' ' -f 3- | sed 's|/$||'
  done
}

expect_completed_lines() {
  expect_output <<'END'
doctor
stage commit
--risk-level
-r high
--backend=gvisor
--require landlock,cgroup
--profile build
--code data file.csv
--out onedir
--ro=data file.csv
why -r low read data file.csv
--backend=oci -- peculiar-tool
-- cat data file.csv
why exec peculiar-tool
END
}

@test "every subcommand and option in the help is suggested" {
  subcommands=$(agtsbx --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z]*\) .*/\1/p' | xargs)
  [ "$(next '')" = "nothing -- run $subcommands" ] && echo same
  for name in run $subcommands; do
    options=$(agtsbx "$name" --help | grep -oE '^  (-[a-z], )?-[a-z-]+' | tr -d , | xargs)
    [ "$(next "$name" -)" = "nothing $options" ] || echo "$name differs"
  done
  ls -A . "$T" | xargs | sed "s|$T|T|"

  expect_output <<'END'
same
.: T:
END
}

@test "verbs, values and operands are suggested where they can stand" {
  next stage ''
  next why --profile build ''
  next export ''
  next audit --last 3 v
  next completion ''
  next -r ''
  next --language ''
  next --workspace-mode=r
  next elevate a --ring ''
  next session lock --mode ''
  next kill --reason ma
  next --vers
  next --memory ''
  next --unknown=
  next stage list ''
  next saga run ''
  next saga show ''
  next session lock s ''
  next gc --log-dir ''
  next -r low -- git ch
  next learn -o x -- ''
  next export oci -- ''
  next why exec ''
  next --code x.py -- ''
  next --deny -r ''
  mkdir -p ~/.config/agtsbx/profiles
  touch ~/.config/agtsbx/profiles/{mine,'m$(x)'}.yaml
  next profile show m

  expect_output <<'END'
nothing list diff commit discard
nothing read write exec connect
nothing oci k8s seccomp apparmor
nothing verify
nothing bash zsh fish
nothing low medium high auto
nothing python node bash go rust
nothing ro rw
nothing 1 2
nothing read write exclusive
nothing manual
nothing --version
nothing
nothing
nothing
files
nothing
files
folders
command 4
command 5
command 4
command 3
files
nothing --
files medium mine
END
}

@test "completion needs the name of a shell that it knows" {
  refused 'not one of bash, zsh, fish' completion csh
  refused usage completion
  refused usage completion bash zsh

  expect_output <<'END'
refused
refused
refused
END
}

@test "bash completes, on its own" {
  shell='bash --norc' setup='source <(agtsbx completion bash)'
  type_and_complete

  expect_completed_lines
}

@test "bash-completion finds the script" {
  shell='bash --norc' setup='source /usr/share/bash-completion/bash_completion'
  [ -e "${setup#* }" ] || needs bash-completion
  folder=~/.local/share/bash-completion/completions
  mkdir -p $folder
  agtsbx completion bash >$folder/agtsbx.bash
  type_and_complete

  expect_completed_lines
}

@test "zsh completes" {
  needs zsh
  agtsbx completion zsh >~/_agtsbx
  shell='zsh -f' setup='bindkey -e; fpath+=~; autoload compinit; compinit -u'
  type_and_complete

  expect_completed_lines
}

@test "fish completes" {
  needs fish
  mkdir -p ~/.config/fish/completions
  agtsbx completion fish >~/.config/fish/completions/agtsbx.fish
  mkdir -p ~/.local/share/fish/generated_completions # Or it starts to read every man page.
  shell=fish setup='set fish_autosuggestion_enabled 0'
  type_and_complete

  expect_completed_lines
}
