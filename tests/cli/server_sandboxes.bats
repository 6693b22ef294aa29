# Live sandboxes through `serve --sandboxes`. tests/clients has their OpenAPI document and the Python client.
# shellcheck disable=SC2154 # `serve` sets its variables.

load ../support/harness

# create [BODY]: makes a sandbox of the agent a, and sets $box to its route.
create() { quietly ask "$a" /v1/sandboxes -d "${1:-}"; box=/v1/sandboxes/$(result .name); }
# in_box BODY FILTER: the status of a command, and fields of the answer.
in_box() { echo "$(ask "$a" "$box/commands" -d "$1") $(result "$2")"; }
has_commands() { quietly ask "$a" "$box/commands"; [ "$(result '.commands | length')" = "$1" ]; }
# send METHOD PATH HEADER BODY: opens descriptor 5, sends a request there, and reads nothing.
send() {
  exec 5<>"/dev/tcp/127.0.0.1/${url##*:}"
  printf '%s %s HTTP/1.1\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s' "$1" "$2" "$a" "$3" "$4" >&5
}
send_json() { send POST "$1" "Content-Length: ${#2}" "$2"; }
peak_mib() { awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$server/status"; }

@test "there are no sandboxes without the option, and a wrong one is refused at once" {
  serve
  echo "$(ask "$a" /v1/sandboxes -d '{}') $(result .message)"
  for options in '--sandboxes 0' '--sandboxes many' '--sandboxes 1 --backend landlock' '--ttl 1h'; do
    # shellcheck disable=SC2086 # They are several words.
    exit_status timeout 20 agtsbx serve --port 0 $options
  done | xargs

  expect_output <<'END'
404 this server offers no live sandboxes; its operator can start it with --sandboxes N
125 125 125 125
END
}

@test "a sandbox can only narrow the server's options, and a command the sandbox's" {
  serve -r medium --sandboxes 2 --ttl 1h
  for wish in '"memory": "1g"' '"ttl": "2h"' '"ring": 1' '"profile": "build"' '"env": {}' '"agent_id": "b"' \
    '"name": "mine"' '"command": ["true"]'; do
    ask "$a" /v1/sandboxes -d "{$wish}"
  done | xargs
  create '{"max_open_files": 99, "timeout": 50}'
  in_box '{"command": "ulimit -n"}' .stdout
  in_box '{"command": "true", "timeout": 51}' .error
  in_box '{"command": "sleep 20", "timeout": 0.1}' .outcome
  for wish in '"memory": "1m"' '"wait": false, "stream": true' '"keep_stdin_open": true' '"env": {"A=B": ""}' '"context": "/"'; do
    ask "$a" "$box/commands" -d "{\"command\": \"true\", $wish}"
  done | xargs
  submit "$a" '{"command": ["true"]}' .outcome
  submit "$a" '{"command": ["true"], "ttl": 5}' .error
  ask "$a" "$box" -X DELETE

  expect_output <<'END'
403 403 403 403 403 403 400 400
200 99 
403 beyond_ceiling
200 timeout
400 400 400 400 400
200 exited
400 bad_input
200
END
}

@test "an agent reaches only its own sandboxes, and no token one from the command line" {
  serve -r medium --sandboxes 1
  create
  quietly agtsbx start own -r medium --agent-id a --stop-with $$
  reach_all() {
    for route in '' /commands '/files?path=/etc/passwd' '/files/list?path=/tmp'; do ask "$1" "$2$route"; done
    ask "$1" "$2/commands" -d '{"command": ["true"]}'
    ask "$1" "$2/files?path=/tmp/f" -T /etc/passwd
  }
  for token in "$a" "$admin" "$b"; do
    echo "$(reach_all "$token" "$box" | xargs) $(ask "$token" /v1/sandboxes) $(result '.sandboxes | length')"
  done
  reach_all "$admin" /v1/sandboxes/own | sort -u
  ask "$b" "$box" -X DELETE
  echo "$(ask "$a" "$box" -X DELETE) $(result '.outcome, .reason')"
  in_box '{"command": ["true"]}' .error

  expect_output <<'END'
200 200 200 200 200 200 200 1
200 200 200 200 200 200 200 1
404 404 404 404 404 404 200 0
404
404
200 stopped manual
404 no_sandbox
END
}

@test "the count holds under parallel requests and over a restart, which sandboxes outlive" {
  serve -r medium --sandboxes 2
  seq 8 | xargs -P 8 -I{} curl -s -o /dev/null -w '%{http_code}\n' -H "Authorization: Bearer $a" "$url/v1/sandboxes" -d '' |
    sort | xargs
  quietly ask "$a" /v1/sandboxes
  box=/v1/sandboxes/$(result '.sandboxes[0].name')
  in_box '{"command": "x=kept", "context": "sh"}' .exit_code
  kill -KILL "$server"
  serve -r medium --sandboxes 2
  # shellcheck disable=SC2016 # The shell inside expands it.
  in_box '{"command": "printf $x", "context": "sh"}' .stdout
  ask "$a" /v1/sandboxes -d ''
  ask "$b" /v1/sandboxes -d ''
  ask "$a" "$box" -X DELETE
  ask "$a" /v1/sandboxes -d ''
  for id in a b; do quietly agtsbx kill $id; done

  expect_output <<'END'
201 201 429 429 429 429 429 429
200 0
200 kept
429
201
200
201
END
}

@test "a command is streamed or detached, takes input, has logs and can be killed" {
  serve -r medium --sandboxes 1
  create
  in_box '{"command": "cat; sudo x 2>/dev/null; exit 3", "stdin": "in", "stream": true}' '.result.exit_code // .type'
  in_box '{"command": ["cat"], "stdin": "one ", "keep_stdin_open": true, "wait": false}' '.id | split("/")[1]'
  ask "$a" "$box/commands/2/stdin" -d 'two '
  echo "$(ask "$a" "$box/commands/2") $(result '.state, .result')"
  ask "$a" "$box/commands/2/stdin?close=true" -d three
  quietly ask "$a" "$box/commands/2/logs?follow=true"
  jq -j '.text // "|\(.result.exit_code)\n"' "$R"
  ask "$a" "$box/commands/2/logs?offset=$(result '.offset // empty')"
  result .type
  in_box '{"command": "sleep 80 & sleep 80", "wait": false}' .state
  ask "$a" "$box/commands/3/kill" -X POST
  echo "$(ask "$a" "$box/commands/3") $(result '.state, .result.exit_code')"
  works has_commands 0
  for number in 9 x; do ask "$a" "$box/commands/$number"; done
  quietly ask "$a" "$box" -X DELETE

  expect_output <<'END'
200 started stdout notice 3
202 2
200
200 running null
200
one two three|0
200
end
202 running
200
200 finished 137
yes
409
404
END
}

@test "a file of any bytes goes in and out in pieces, and each failure has its status" {
  head -c 40000000 /dev/urandom >"$T/big"
  serve -r medium --sandboxes 1 --tmp-size 60m
  create
  before=$(peak_mib)
  ask "$a" "$box/files?path=/tmp/new+folder/%2B" -T "$T/big"
  ask "$a" "$box/files?path=/tmp/new%20folder/%2B"
  works cmp "$R" "$T/big"
  works test $(($(peak_mib) - before)) -lt 10
  echo "$(ask "$a" "$box/files?path=/tmp/new+folder/%2B&offset=39999997") $(wc -c <"$R")"
  echo "$(ask "$a" "$box/files/list?path=/tmp/new+folder") $(result '.name, .type, .size')"
  ask "$a" "$box/files?path=/tmp/second" -T "$T/big"
  ask "$a" "$box/files?path=/usr/f" -T "$T/big"
  ask "$a" "$box/files?path=/tmp/f" -T - </etc/passwd
  ask "$a" "$box/files?path=/tmp/new+folder" -X DELETE
  for query in 'path=/tmp/new+folder/%2B' path=/tmp '' path=%00 'path=/etc/passwd&offset=-1'; do
    ask "$a" "$box/files?$query"
  done | xargs
  quietly ask "$a" "$box" -X DELETE

  expect_output <<'END'
200
200
yes
yes
200 3
200 + file 40000000
507
403
411
200
404 400 400 400 400
END
}

@test "a client that never reads holds up nobody, and one that leaves takes its command or upload along" {
  serve -r medium --sandboxes 1
  create
  before=$(peak_mib)
  for body in '{"command": ["yes"], "stream": true}' '{"command": "sleep 80 & sleep 80"}'; do
    send_json "$box/commands" "$body"
    await has_commands 1
    in_box '{"command": "sleep 0.2; printf old >/tmp/f"}' .exit_code
    exec 5>&-
    await has_commands 0
  done
  works test $(($(peak_mib) - before)) -lt 10
  send PUT "$box/files?path=/tmp/f" 'Content-Length: 9' new
  await has_commands 1
  exec 5>&-
  await has_commands 0
  in_box '{"command": "ls -A /tmp; cat /tmp/f"}' .stdout
  quietly ask "$a" "$box" -X DELETE

  expect_output <<'END'
200 0
200 0
yes
200 f old
END
}

@test "a sandbox whose client leaves while it waits for a slot is never started" {
  configure 'limits: {max_concurrent: 1}'
  serve -r medium --sandboxes 1
  agtsbx -r low --agent-id holder -- sleep 80 &
  await listed running 1
  send_json /v1/sandboxes '{}'
  await listed queued 1
  exec 5>&-
  await listed queued 0
  quietly agtsbx kill holder
  echo "$(ask "$a" /v1/sandboxes) $(result .sandboxes)"

  expect_output <<<'200 []'
}

@test "SIGTERM lets a command finish, ends the following of logs, and leaves the sandbox" {
  serve -r medium --sandboxes 1
  create
  quietly in_box '{"command": "echo hi; sleep 80", "wait": false}' .id
  curl -sN -H "Authorization: Bearer $a" "$url$box/commands/1/logs?follow=true" >"$T/logs" &
  follower=$!
  await grep hi "$T/logs"
  curl -s -H "Authorization: Bearer $a" "$url$box/commands" -d '{"command": "until test -e /tmp/go; do sleep 0.02; done"}' >"$T/waited" &
  await has_commands 2
  kill -TERM "$server"
  wait $follower
  tail -n 1 "$T/logs" | jq -r .error
  agtsbx exec "${box##*/}" -- touch /tmp/go
  wait
  jq .exit_code "$T/waited"
  works agtsbx stop "${box##*/}"

  expect_output <<'END'
stopping
0
yes
END
}

@test "input that commands do not read is bounded for the whole sandbox" {
  serve --sandboxes 1
  create
  jq -n '{command: ["sleep", "60"], wait: false, stdin: ("x" * 7000000)}' >"$T/body"
  for _ in 1 2 3 4 5; do ask "$a" "$box/commands" --data-binary "@$T/body"; done | xargs
  result .error
  in_box '{"command": "echo served"}' .stdout
  quietly ask "$a" "$box" -X DELETE

  expect_output <<'END'
202 202 202 202 429
busy
200 served 
END
}
