#!/bin/bash
# run-case.sh FOLDER: runs the function this_test of FOLDER/case.sh, leaving FOLDER/stdout and FOLDER/stderr, and
# FOLDER/expected if the test came to its expect_output.
set -eu
top=$1
checkout=$AGTSBX_TEST_COPY
chmod 755 "$top"
mkdir "$top"/{home,work,outside}

wrapper=(timeout --signal=KILL 90)
isolate=(--net --mount --pid --mount-proc --kill-child bash -c 'ip link set lo up; "$@"; exit' -)
remote=()
if sed -n '/^this_test() {/,/^another_test() {/p' "$top/case.sh" | grep -qx ' *uses_remote'; then
  remote=(bash "$checkout/tests/support/with-remote.sh")
fi
if [ "$EUID" = 0 ]; then
  # Nothing that a case starts can outlive it, or reach a real network.
  wrapper+=(unshare "${isolate[@]}" "${remote[@]}")
elif [ ${#remote[@]} -gt 0 ]; then
  wrapper+=(unshare --map-current-user --keep-caps "${isolate[@]}" "${remote[@]}" setpriv --ambient-caps -all --inh-caps -all)
fi
if [ -n "${AGTSBX_TEST_USER:-}" ]; then
  chown -R "$AGTSBX_TEST_USER:$AGTSBX_TEST_USER" "$top"
  wrapper+=(setpriv --reuid "$AGTSBX_TEST_USER" --regid "$AGTSBX_TEST_USER" --clear-groups)
fi

# A test inherits no descriptor of bats's or ctest's. Bash reads this script from 255, which it closes at the exec.
for path in /proc/self/fd/*; do
  descriptor=${path##*/}
  ((descriptor <= 2 || descriptor == 255)) || exec {descriptor}>&-
done

# shellcheck disable=SC2016 # The inner shell expands them.
test_shell='. "$CHECKOUT/tests/support/helpers.sh"
  readonly case_folder=$1
  expect_output() { cat >>"$case_folder/expected"; }
  . "$case_folder/case.sh" && this_test'

cd "$top/work"
exec env -i --default-signal PATH="$checkout/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" LANG=C.UTF-8 \
  HOME="$top/home" T="$top/outside" R="$top/outside/result.json" CHECKOUT="$checkout" RELEASES="$checkout/tests/release" \
  AGTSBX_LOG_DIR="$top/outside/log" AGTSBX_STATE_DIR="$top/outside/state" \
  "${wrapper[@]}" bash -c "$test_shell" - "$top" </dev/null >"$top/stdout" 2>"$top/stderr"
