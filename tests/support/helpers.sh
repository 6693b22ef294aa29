# shellcheck shell=bash
# What every command-line test may use.

# Skips the test if a program is missing. In CI a skip is a failure.
needs() {
  for program; do
    command -v "$program" >/dev/null || { echo "$program is not installed" >&2; exit 77; }
  done
}

# A run that writes its result to $R.
sandbox() { agtsbx --result "$R" "$@"; }

# Fields of the last result, on one line.
result() { jq -rc "$1" "$R" | paste -sd ' '; }

# Fields of the plan: plan FILTER OPTION...
plan() { agtsbx --dry-run --json "${@:2}" -- true | jq -rc "$1" | paste -sd ' '; }

# Prints only the exit status.
exit_status() { "$@" >/dev/null 2>&1; echo $?; }

# Prints yes or no, for a command that answers a question, such as test or cmp. The statuses of one that did not run or
# was killed are no answer. To show that an act is denied, use `attempt`.
works() {
  local code=0
  "$@" >/dev/null || code=$?
  if ((code == 0)); then echo yes; elif ((code < 124)); then echo no; else echo "exit $code"; fi
}

# Reads error messages, and prints the names of their errors on one line. It leaves out agtsbx's own messages, which may
# say why a sandbox did not start.
causes() {
  sed -nE '/^agtsbx: /d
    s/.*Read-only file system.*/EROFS/p
    s/.*Permission denied.*/EACCES/p
    s/.*Operation not permitted.*/EPERM/p
    s/.*No such file or directory.*/ENOENT/p
    s/.*Device or resource busy.*/EBUSY/p
    s/.*Invalid cross-device link.*/EXDEV/p
    s/.*Connection refused.*/ECONNREFUSED/p
    s/.*Network is unreachable.*/ENETUNREACH/p
    s/.*Address family not supported.*/EAFNOSUPPORT/p
    s/.*Name or service not known.*/EAI_NONAME/p
    s/.*Temporary failure in name resolution.*/EAI_AGAIN/p' | paste -sd ' '
}

# attempt COMMAND...: prints yes, or the name of the last error that the command reported, such as EROFS. Any other
# failure is printed in full, so that no test takes it for a denial: above all agtsbx's own 125, and a missing
# program's 127.
attempt() {
  local errors names code=0
  errors=$("$@" 2>&1 >/dev/null) || code=$?
  names=$(causes <<<"$errors")
  if ((code == 0)); then
    echo yes
  elif [[ $code != 12[57] && -n $names ]]; then
    echo "${names##* }"
  else
    echo "exit $code: $errors"
  fi
}

# fails_with 'NAME|NAME' COMMAND...: `attempt`, which prints no for those errors. It is for an act whose error depends on
# the caller, the back end or the kernel.
fails_with() { attempt "${@:2}" | sed -E "s/^($1)\$/no/"; }

# status_and_cause OPTION...: a run's exit status, and the rule of its first denial or else the reason in its result.
status_and_cause() {
  rm -f "$R"
  { exit_status sandbox "$@"; jq -r '.denials[0].rule // .reason // empty' "$R"; } | paste -sd ' '
}

# refused WORDS ARGUMENT...: "refused" if agtsbx exits with 125 and one line that holds the words.
refused() {
  local message code
  message=$(agtsbx "${@:2}" 2>&1)
  code=$?
  if [[ $code == 125 && $message == "agtsbx: "*"$1"* && $message != *$'\n'* ]]; then
    echo refused
  else
    echo "exit $code: $message"
  fi
}

# Waits up to 20 seconds for a condition.
await() {
  for _ in $(seq 400); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.05
  done
  echo "never happened: $*"
}

# Writes a profile that extends medium, one argument to a line, and prints its path.
profile() { printf '%s\n' 'extends: medium' "$@" >"$T/profile.yaml"; echo "$T/profile.yaml"; }

# An executable script: script PATH LINE...
script_at() { mkdir -p "$(dirname "$1")"; printf '%s\n' "${@:2}" >"$1"; chmod +x "$1"; }

new_repository() {
  git init -q "$1"
  git -C "$1" -c user.name=Test -c user.email=test@example.test commit -q --allow-empty -m first
}

# A real terminal with an interactive shell in it, whose prompt is "outer>".
in_tmux() { tmux -S "$T/tmux" "$@"; }
open_terminal() {
  needs tmux
  trap 'in_tmux kill-server' EXIT
  in_tmux -f /dev/null new-session -d -x 100 -y 50 "PS1='outer> ' bash --norc --noprofile"
  await shows '^outer>'
}
keys() { in_tmux send-keys "$@"; }
enter() { in_tmux send-keys -l "$1"; keys Enter; }
screen() { in_tmux capture-pane -p; }
shows() { screen | grep -E -- "$1"; }
# Waits for a line, and prints the part of it that matches.
see() { await shows "$1"; screen | grep -oE -- "$1" | tail -1; }

# Marks a test that needs the hosts of with-remote.sh; run-case.sh looks for this word.
uses_remote() { needs curl openssl; }

# reach HOST:PORT OPTION...: what `attempt` says of a connect() inside, after "denied:" if the run recorded a denial.
reach() {
  local answer
  rm -f "$R"
  answer=$(attempt sandbox "${@:2}" -- python3 -c 'import socket, sys
host, _, port = sys.argv[1].rpartition(":"); socket.create_connection((host, int(port)), 20)' "$1")
  [[ $answer == yes || $(result 'any(.denials[]; .kind == "network")') != true ]] || answer=denied:$answer
  echo "$answer"
}

# Writes the configuration, one argument to a line.
configure() { printf '%s\n' "$@" >"$T/config.yaml"; export AGTSBX_CONFIG=$T/config.yaml; }

# Fields of an agent's standing: agent ID FILTER
agent() { agtsbx trust show "$1" --json | jq -rc "$2" | paste -sd ' '; }

# A field of each event of some types: events TYPE,... FILTER
events() { agtsbx audit list --json --type "$1" | jq -rc "$2" | paste -sd ' '; }

# Whether exactly so many runs are in a state: listed STATE COUNT
listed() { agtsbx ps --json | jq -e --arg state "$1" "map(select(.state == \$state)) | length == $2"; }

quietly() { "$@" >/dev/null; }

# Types, modes, link targets and contents of all that is in the current folder, but for a state folder.
describe_tree() { find . -mindepth 1 -path ./state -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort; }

# killed_at CALL N COMMAND...: runs a command, and kills it as one of its processes makes the Nth such call.
# Fails if it never came to that.
killed_at() {
  strace -f -qq -o "$T/calls" -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" "${@:3}" >/dev/null 2>&1
  grep -q 'killed by SIGKILL' "$T/calls"
}

# The session s, with the agents a, b and c.
start_session() { for id in a b c; do quietly agtsbx trust set $id 0.9; done; quietly agtsbx session create s "$@"; }
as() { agtsbx -r low --network none --session s --agent-id "$1" -c "$2"; }
commit() { agtsbx session commit s --agent-id "$@"; }

# Writes the saga $T/saga.yaml. Each argument is the inside of a step at low risk, or if it starts with a
# space, a further line.
write_saga() {
  printf 'id: demo\nsteps:\n' >"$T/saga.yaml"
  for line; do
    if [[ $line == ' '* ]]; then echo "${line# }"; else echo "  - {risk_level: low, $line}"; fi
  done >>"$T/saga.yaml"
}
# The states of a saga and its steps: saga_states ARGUMENT...
saga_states() { agtsbx saga "$@" --json | jq -r '[.state, .steps[].state] | join(" ")'; }

# start_live OPTION...: starts the live sandbox "box", which ends with the test at the latest.
start_live() { agtsbx start box --stop-with $$ "$@" >/dev/null; }
# A command in it that writes its result to $R.
inside() { agtsbx exec box --result "$R" "$@"; }
# The arguments of each `sleep` that is alive in it, in order.
# shellcheck disable=SC2016 # The sandbox's shell expands it.
sleepers() { agtsbx exec box -c 'for p in /proc/[0-9]*; do mapfile -d "" a <$p/cmdline; [[ $a != sleep ]] || echo ${a[1]}; done 2>/dev/null' | sort -n | paste -sd ' '; }

# Starts a server for the rest of the case, with the tokens $a, $b and $admin. $server is its process id.
serve() {
  needs curl
  # shellcheck disable=SC2034 # The cases use them.
  a=$(agtsbx token create a) b=$(agtsbx token create b) admin=$(agtsbx token create operator --admin)
  : >"$T/server.log" # Or an earlier server's address could be read.
  agtsbx serve --port 0 "$@" 2>"$T/server.log" &
  server=$!
  trap 'kill -KILL $server 2>/dev/null' EXIT
  await grep -q listening "$T/server.log"
  url=$(grep -o 'http://.*' "$T/server.log")
}
# ask TOKEN PATH OPTION...: prints the status, and leaves the body in $R.
ask() { curl -s -o "$R" -D "$T/headers" -w '%{http_code}\n' -H "Authorization: Bearer $1" "$url$2" "${@:3}"; }
# submit TOKEN BODY FILTER: the status, and fields of the answer.
submit() { echo "$(ask "$1" /v1/runs -d "$2") $(result "$3")"; }
has_finished() { quietly ask "$admin" "/v1/runs/$1"; [ "$(result .state)" = finished ]; }
