# What an earlier run may have left in the workspace steers nothing.

load ../support/harness

@test "a link inside the workspace lifts no cover" {
  git init -q .
  echo SECRET=1 >.env
  echo 'echo fine' >real.sh
  ln -s .git/config out.log
  ln -s .git/hooks dist
  ln -s .env data
  ln -s .env x.sh
  ln -s real.sh link.sh
  for option in '--output-file out.log' '--out dist' '--rw dist' '--code x.sh'; do
    # shellcheck disable=SC2086 # It holds several arguments.
    refused 'an earlier run could have made' $option -- true
  done | xargs
  attempt agtsbx --ro data -- cat data
  attempt agtsbx -r high --ro data -- cat data
  agtsbx --code link.sh

  expect_output <<'END'
refused refused refused refused
EACCES
EACCES
fine
END
}

@test "links beside the workspace and in --rw paths are not trusted either" {
  mkdir ~/keys "$T/cache"
  ln -s ~/keys package
  ln -s ~/victim "$T/cache/log"
  refused 'could have made' --workspace package -- true
  refused 'could have made' --rw "$T/cache" --output-file "$T/cache/log" -- true
  attempt agtsbx --workspace ~/keys --output-file "$T/cache/log" -- true

  expect_output <<'END'
refused
refused
yes
END
}

@test "a folder that was closed does not let a cover lapse" {
  git init -q .
  mkdir d
  echo key >d/k.pem
  for mode in 0 311; do for pattern in d/k.pem '**/*.pem'; do
    chmod $mode d
    attempt agtsbx -r low --hide "$pattern" -c 'chmod 755 d; cat d/k.pem'
  done; done | xargs
  chmod 755 d
  chmod 0 .git
  # Root can still look into the folder, and protects the hooks. For a plain user all of it is hidden.
  fails_with 'EROFS|EACCES' agtsbx -r low -c 'chmod 755 .git; touch .git/hooks/x'
  chmod 755 .git

  expect_output <<'END'
EACCES EACCES EACCES EACCES
no
END
}

@test "hiding follows a folder to its destination" {
  echo x | tee secret .env other >/dev/null
  for file in secret .env other; do attempt agtsbx -r high --ro .:/app --hide secret -- cat /app/$file; done | xargs
  attempt agtsbx --ro .:/app --hide /app/secret -- cat /app/secret

  expect_output <<'END'
EACCES EACCES yes
EACCES
END
}

@test "a read-only path is not freed by renaming a folder above it" {
  mkdir -p conf/prod free
  echo good >conf/prod/a
  agtsbx -r low --ro conf/prod -c 'mv conf other; mkdir -p conf/prod; echo bad >conf/prod/a; mv free moved'
  cat conf/prod/a
  ls | xargs

  expect_output <<'END'
good
conf moved
END
}

@test "linked hooks and a global hooks path are guarded" {
  git init -q .
  mkdir scripts hooks
  touch scripts/check
  ln -s ../../scripts/check .git/hooks/pre-commit
  git config --global core.hooksPath hooks
  for file in scripts/check hooks/pre-push scripts/other; do attempt agtsbx -r low -c "echo x >$file"; done | xargs

  expect_output <<<'EROFS EROFS yes'
}

@test "a guarded path outside git's folder is moved aside, not lost" {
  git init -q .
  git config include.path ../notes
  agtsbx -r low -c 'echo work >notes; cp .git/HEAD .'
  ls | sed 's/-[0-9]*$//' | xargs
  cat notes.*

  expect_output <<'END'
HEAD.agtsbx-refused notes.agtsbx-refused
work
END
}

@test "a link left in the workspace does not redirect agtsbx's own writes" {
  echo victim >"$T/victim"
  ln -s "$T/victim" planted
  ln -s "$T" folder
  for option in '--result planted' '--output-file planted' '--out folder' '--log-dir folder'; do
    # shellcheck disable=SC2086 # It holds several arguments.
    refused 'an earlier run could have made' $option -- true
  done 2>&1 | xargs
  cat "$T/victim"

  expect_output <<'END'
refused refused refused refused
victim
END
}
