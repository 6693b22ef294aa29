# --help, the man pages and the examples in the docs agree with the parser.

load ../support/harness

@test "--help, the man page and the parser have the same options, for a run and each subcommand" {
  python3 "$RELEASES/manual.py" options

  expect_output <<<'checked'
}

@test "each verb is in --help and in the man page, and takes the options that that gives it" {
  python3 "$RELEASES/manual.py" verbs

  expect_output <<<'checked'
}

@test "the man pages have the keys of profiles, the configuration and sagas, and no others" {
  python3 "$RELEASES/manual.py" keys

  expect_output <<<'checked'
}

@test "the YAML examples in the docs load" {
  python3 "$RELEASES/manual.py" examples | sed 's/^.*: loads$/loads/' | uniq

  expect_output <<'END'
loads
checked
END
}
