# shellcheck shell=bash
# What the checks on every host share, beside the helpers of the command-line tests.

# shellcheck source=tests/support/helpers.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/helpers.sh"

passed=0
failed=0

# check NAME EXPECTED COMMAND...: compares the command's output, with its lines joined by spaces.
# The command runs in a subshell, so a function may change its folder, cgroup or variables.
check() {
  local actual errors
  errors=$(mktemp)
  actual=$("${@:3}" 2>"$errors" </dev/null) || true
  actual=${actual//$'\n'/ }
  if [ "$actual" = "$2" ]; then
    passed=$((passed + 1))
    echo "ok    $1"
  else
    failed=$((failed + 1))
    printf 'FAIL  %s\n      expected: %s\n      actual:   %s\n' "$1" "$2" "$actual"
    tail -n 20 "$errors" | sed 's/^/      stderr:   /'
  fi
  rm -f "$errors"
}

# The closing line, and the exit status.
finish() {
  echo "$passed passed, $failed failed"
  [[ $failed == 0 && $passed != 0 ]]
}

# The callers. A script that uses them first sets $binary, and $homes for make_homes.
user=1500
become_user=(setpriv --reuid "$user" --regid "$user" --clear-groups)
launcher=() # What agtsbx is started through.
agtsbx() { "${launcher[@]}" "${binary:?}" "$@"; }

# Each caller has a workspace, and a folder $T outside it.
make_homes() {
  mkdir -p "${homes:?}"/{root,user}/{workspace,outside}
  chown -R "$user:$user" "$homes/user"
}
enter_home() {
  export HOME=$homes/$1
  T=$HOME/outside R=$HOME/result.json
  cd "$HOME/workspace" || exit
}
as_root() { enter_home root; "$@"; }
as_user() { enter_home user; launcher+=("${become_user[@]}"); "$@"; }

# outcome FILTER ARGUMENT...: a run's exit status and fields of its result, never of an earlier one.
outcome() {
  rm -f "$R"
  sandbox "${@:2}" >&2
  echo $?
  result "$1"
}

# explains CAUSE CURE: "refused" if a run ends with 125 and one line with cause, cure and the other back end.
explains() {
  local message code
  message=$(agtsbx -- echo ran 2>&1)
  code=$?
  if [[ $code == 125 && $message == "agtsbx: "*"$1"*"$2"*"--backend landlock" && $message != *$'\n'* ]]; then
    echo refused
  else
    echo "exit $code: $message"
  fi
}

# restricted CAUSE CURE: a run and doctor both explain, and the other back end works.
restricted() {
  explains "$1" "$2"
  agtsbx doctor | grep -c "cure:.*$2"
  agtsbx --backend landlock -- echo ran
}

# The names of what doctor finds missing, after its verdict.
doctor_misses() { agtsbx doctor --json | jq -r '.usable, (.checks[] | select(.ok | not) | .name)'; }

# files_are_confined BACKEND: each act is denied, then granted.
files_are_confined() {
  echo note >"$T/note"
  fails_with 'ENOENT|EACCES' agtsbx --backend "$1" -- cat "$T/note"
  attempt agtsbx --backend "$1" --ro "$T/note" -- cat "$T/note"
  fails_with 'EROFS|EACCES' agtsbx --backend "$1" -- touch written
  attempt agtsbx --backend "$1" --workspace-mode rw -- touch written
  works rm written
}

# Whether the stage is a copy; what a later run sees; the real folder before and after the commit.
stage_is_committed() {
  export AGTSBX_STATE_DIR=$T/state
  mkdir -p staged/d
  cd staged || return
  touch d/old gone
  chown -R --reference=.. .
  agtsbx --stage s -c 'rm -r d gone; mkdir d; touch d/new'
  agtsbx stage list --json | jq '.[].by_copy'
  agtsbx --stage s -- ls d
  ls d
  agtsbx stage commit s >&2
  find . -type f
}

# commands_are_denied BACKEND
commands_are_denied() {
  outcome '.denials[].subject' --backend "$1" --deny uname -c 'uname'
  outcome '.denials | length' --backend "$1" -c 'uname'
}

# shadow_is_closed OPTION...: root reads it outside, and nobody inside, where /etc is otherwise open.
shadow_is_closed() {
  works cat /etc/shadow
  fails_with 'ENOENT|EACCES' agtsbx "$@" -- cat /etc/shadow
  attempt agtsbx "$@" -- cat /etc/passwd
}

# memory_limit OPTION...: dd holds 48 MB for as long as its pipe is open and unread.
memory_limit() {
  # shellcheck disable=SC2016 # It expands in the sandbox.
  local hog='dd if=/dev/zero bs=48M count=1 status=none | { head -c 1 >/dev/null; sleep $0; }'
  outcome '.outcome, .usage.peak_memory_bytes > 48e6' "$@" --cpu unlimited --memory 128m -- sh -c "$hog" 1
  outcome .outcome "$@" --cpu unlimited --memory 24m -- sh -c "$hog" 20
}
