# shellcheck shell=bash
# What the parts of scripts/test-deploy share. They run in the project's top folder.

binary=$(command -v agtsbx)
# shellcheck source=tests/hosts/checks.sh
source tests/hosts/checks.sh
T=$(mktemp -d)
chmod 755 "$T"
url=http://127.0.0.1:8000

# start_server COMMAND...: the command has to end in an exec of the server. Call it inside a check, whose
# end stops the server.
start_server() {
  "$@" >&2 &
  server=$!
  trap 'kill "$server"; wait "$server"' EXIT
  await curl -fs "$url/health"
}

# submit TOKEN BODY FILTER
submit() { curl -sS -H "Authorization: Bearer $1" -d "$2" "$url/v1/runs" | tee -a /dev/stderr | jq -rc "$3"; }

# sandboxed TOKEN: the output of a run, and whether it had namespaces.
sandboxed() { submit "$1" '{"command": ["echo", "-n", "ran"]}' '.stdout, .layers.namespaces'; }
