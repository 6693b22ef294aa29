#!/bin/bash
# run-case.sh FOLDER: runs FOLDER/case.sh, leaving FOLDER/stdout and FOLDER/stderr.
set -eu
top=$1
source=$AGTSBX_TEST_SOURCE
mkdir "$top"/{bin,home,work,outside}
cp "$AGTSBX_TEST_BINARY" "$top/bin/agtsbx"
# A plain user may be unable to read the checkout.
mkdir "$top/source"
cp -r "$source"/{apparmor,examples,man,profiles,tests/support} "$top/source"

wrapper=(timeout --signal=KILL 90)
isolate=(--net --mount --pid --mount-proc --kill-child bash -c 'ip link set lo up; "$@"; exit' -)
remote=()
! grep -q '^uses_remote' "$top/case.sh" || remote=(bash "$top/source/support/with-remote.sh")
if [ "$(id -u)" = 0 ]; then
  # Nothing that a case starts can outlive it, or reach a real network.
  wrapper+=(unshare "${isolate[@]}" "${remote[@]}")
elif [ ${#remote[@]} -gt 0 ]; then
  wrapper+=(unshare --map-current-user --keep-caps "${isolate[@]}" "${remote[@]}" setpriv --ambient-caps -all --inh-caps -all)
fi
if [ -n "${AGTSBX_TEST_USER:-}" ]; then
  chown -R "$AGTSBX_TEST_USER:$AGTSBX_TEST_USER" "$top"
  wrapper+=(setpriv --reuid "$AGTSBX_TEST_USER" --regid "$AGTSBX_TEST_USER" --clear-groups)
fi

cd "$top/work"
# shellcheck disable=SC2016 # The inner shell expands them.
exec env -i PATH="$top/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" LANG=C.UTF-8 HOME="$top/home" \
  T="$top/outside" R="$top/outside/result.json" SOURCE="$top/source" \
  AGTSBX_LOG_DIR="$top/outside/log" AGTSBX_STATE_DIR="$top/outside/state" \
  "${wrapper[@]}" bash -c '. "$SOURCE/support/helpers.sh"; . "$1"' - "$top/case.sh" \
  </dev/null >"$top/stdout" 2>"$top/stderr"
