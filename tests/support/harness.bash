# shellcheck shell=bash
# Runs each test of tests/cli in isolation. Nothing has to be compiled but agtsbx itself:
#
#   tests/cli/run                                    every test
#   tests/cli/run tests/cli/stages.bats              one file
#   tests/cli/run tests/cli/stages.bats -f 'a size'  the tests whose names match
#
# AGTSBX_TEST_BINARY names another binary than build/agtsbx. As root, AGTSBX_TEST_USER=1500 tests as that plain user.
#
# A test runs commands as a user would, and ends with `expect_output`, which is given all that they should have
# printed. It does not run in bats's shell, but in a plain bash that run-case.sh starts in an empty workspace. So it has
# no errexit and none of bats's functions. It has helpers.sh, the functions of its file, a HOME of its own, $T for
# files outside the workspace, $R for --result, and $CHECKOUT for a copy of the project. Outside its tests, a file only
# defines functions. The tag `root` or `plain-user` keeps a test to that kind of caller.
#
# Show a denial with `attempt`, `reach`, `status_and_cause` or `refused`, which print why the act failed.

# Prints the test's file as plain bash, with the same line numbers, in which the test is the function this_test.
as_plain_bash() {
  header="@test \"$BATS_TEST_DESCRIPTION\" {" awk '
    $0 == ENVIRON["header"] { $0 = "this_test() {" }
    /^@test / { $0 = "another_test() {" }
    /^load / { $0 = "" }
    { print }' "$BATS_TEST_FILENAME"
}

# bats calls this before the body of a test. It runs the body elsewhere, so it never returns to it.
setup() {
  local code=0
  case_folder=$(mktemp -d /var/tmp/agtsbx-test.XXXXXX)
  as_plain_bash >"$case_folder/case.sh"
  bash "${AGTSBX_TEST_COPY:?}/tests/support/run-case.sh" "$case_folder" || code=$?

  if [[ $code == 77 && -z ${CI:-} ]]; then
    skip "$(tail -n 1 "$case_folder/stderr")"
  fi
  if ! compare_output "$code"; then
    echo 'standard error:'
    head -c 4096 "$case_folder/stderr"
    return 1
  fi
  # This is how bats's own `skip` ends a test early. Should bats stop heeding it, every test fails.
  # shellcheck disable=SC2034
  BATS_TEST_COMPLETED=1
  exit 0
}

# compare_output EXIT-STATUS
compare_output() {
  if [[ $1 != 0 || ! -e $case_folder/expected ]]; then
    echo "The test did not end with expect_output. Its status was $1 (137 is the time limit), and it printed:"
    head -c 4096 "$case_folder/stdout"
    return 1
  fi
  diff --text --unified=20 --label expected --label printed "$case_folder/expected" "$case_folder/stdout"
}

teardown() {
  # A test may leave a folder that its owner cannot open.
  rm -rf "${case_folder:?}" 2>/dev/null || { chmod -R u+rwx "$case_folder" && rm -rf "$case_folder"; }
}
