# shellcheck shell=bash
# bats calls these once, around all the tests that it runs.

# The tests use a copy of the binary and of the project: a plain user may be unable to read the checkout, and a rebuild
# should not disturb them.
setup_suite() {
  local project binary
  project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
  binary=${AGTSBX_TEST_BINARY:-$project/build/agtsbx}
  AGTSBX_TEST_COPY=$(mktemp -d /var/tmp/agtsbx-test.XXXXXX)
  export AGTSBX_TEST_COPY
  install -D -m 755 "$binary" "$AGTSBX_TEST_COPY/bin/agtsbx"
  (cd "$project" && cp -r --parents ./*.md apparmor clients/python deploy docs examples man profiles src \
    tests/{release,support} "$AGTSBX_TEST_COPY")
  chmod -R a+rX "$AGTSBX_TEST_COPY"
}

teardown_suite() {
  rm -rf "${AGTSBX_TEST_COPY:?}"
}
