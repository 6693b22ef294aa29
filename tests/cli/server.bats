# agtsbx serve and its tokens. tests/clients has the page, the OpenAPI document and the Python client.
# shellcheck disable=SC2154 # `serve` sets its variables.

load ../support/harness

@test "a token is stored as a hash, is bound to its agent, and can be revoked" {
  serve
  grep -rlF "$a" "$AGTSBX_STATE_DIR" | wc -l
  submit "$a" '{"command": ["echo", "hi"]}' '.agent_id, .ring, .stdout'
  submit "$a" '{"command": ["true"], "agent_id": "b"}' .error
  submit "$admin" '{"command": ["true"], "agent_id": "b"}' .agent_id
  quietly agtsbx token revoke "$a"
  ask "$a" /v1/runs
  ask "$b" /v1/runs
  quietly agtsbx token revoke b
  ask "$b" /v1/runs
  exit_status agtsbx token revoke b
  agtsbx token list --json | jq -c 'map([.agent_id, .admin])'

  expect_output <<'END'
0
200 a 3 hi 
403 beyond_ceiling
200 b
401
200
401
1
[["operator",true]]
END
}

@test "a database from before there were tokens keeps its records" {
  needs sqlite3
  agtsbx --agent-id old -- true
  sqlite3 "$AGTSBX_STATE_DIR/state.db" 'DROP TABLE tokens; PRAGMA user_version = 1'
  quietly agtsbx token create old
  agent old .score
  works agtsbx audit verify

  expect_output <<'END'
0.55
yes
END
}

@test "a request can narrow what the operator set, and not widen it" {
  echo old >f
  serve -r low --memory 200m --allow-net example.test
  for wish in '"memory": "100m"' '"limits": {"timeout_seconds": 5}' '"risk_level": "high"' '"ring": 3' '"network": "none"' \
    '"workspace_mode": "ro"'; do
    submit "$a" "{\"command\": \"test -w f && echo rw; test -r f && echo r; true\", $wish}" '.ring, .network.mode, (.stdout | split("\n") | join(""))'
  done
  for wish in '"memory": "201m"' '"timeout": "unlimited"' '"ring": 1' '"ring": 0' '"network": "host"' '"trust_score": 1' '"ro": ["/etc"]' '"profile": "build"' '"env": {}'; do
    ask "$a" /v1/runs -d "{\"command\": [\"true\"], $wish}"
  done | xargs
  submit "$a" '{"command": ["sleep", "20"], "timeout": 0.2}' .outcome
  agent a .violations

  expect_output <<'END'
200 2 allowlist rwr
200 2 allowlist rwr
200 3 none 
200 3 none 
200 2 none rwr
200 2 allowlist r
403 403 403 403 403 403 403 403 403
200 timeout
0
END
}

@test "an agent at ring 3 gets less than the operator's options, and is not blamed for them" {
  mkdir "$T/data"
  touch "$T/data/f"
  quietly agtsbx trust set b 0.7
  serve --rw "$T/data" --allow-net example.test --home cache
  for token in "$a" "$b"; do submit "$token" "{\"command\": [\"test\", \"-e\", \"$T/data/f\"]}" '.ring, .exit_code'; done
  agent a .violations

  expect_output <<'END'
200 3 1
200 2 0
0
END
}

@test "another level cannot take the place of the operator's profile" {
  serve --profile "$(profile 'commands: {deny: [uname]}')"
  submit "$a" '{"command": ["uname"], "risk_level": "high"}' .error
  submit "$a" '{"command": ["uname"], "risk_level": "medium"}' '.exit_code, .denials[].subject'

  expect_output <<'END'
403 beyond_ceiling
200 126 uname
END
}

@test "a request names no host path, not even as its command or in a file" {
  script_at "$T/tool/bin/private" '#!/bin/sh' 'echo private'
  agtsbx -- "$T/tool/bin/private"
  serve -r medium
  submit "$a" "{\"command\": [\"$T/tool/bin/private\"]}" '.exit_code, (.message | test("--ro"))'
  submit "$a" "{\"command\": [\"./x\"], \"files\": {\"x\": \"#!$T/tool/bin/private\"}}" '.exit_code, .stdout'
  for name in /etc/passwd ../x a/../../x a//b . ''; do ask "$a" /v1/runs -d "{\"command\": [\"true\"], \"files\": {\"$name\": \"\"}}"; done | xargs

  expect_output <<'END'
private
200 127 false
200 127 
400 400 400 400 400 400
END
}

@test "files and input reach the run, and output is marked when cut" {
  serve -r medium
  submit "$a" '{"language": "python", "code": "import lib.six; print(lib.six.n * int(input()), end=\"\")", "files": {"lib/six.py": "n = 6"}, "stdin": "7"}' .stdout
  submit "$a" '{"command": "echo more >>/dev/stdin; cat", "stdin": "just this"}' .stdout
  submit "$a" '{"command": "yes | head -c 2000000"}' '(.stdout | length), .stdout_truncated, .stderr_truncated'

  expect_output <<'END'
200 42
200 just this
200 1048576 true false
END
}

@test "what is malformed, too large or too often gets its status, as JSON" {
  configure 'limits: {ring_calls_per_minute: {3: 1}}'
  serve
  for body in '{"command": ' '[]' '{}' '{"command": [1]}' '{"command": ["a\u0000"]}' '{"comand": ["true"]}' '{"command": ["true"], "command": ["id"]}' \
    '{"command": ["true"], "code": "", "language": "python"}' '{"command": ["true"], "memory": "lots"}'; do
    submit "$a" "$body" .error
  done | uniq -c | xargs
  python3 -c 'print("{\"command\": [" + "{}, " * 200000 + "{}]}")' >"$T/many"
  submit "$a" "@$T/many" .message
  head -c 9M /dev/zero >"$T/large"
  ask "$a" /v1/runs --data-binary "@$T/large"
  ask "$a" /v1/runs -H 'Transfer-Encoding: chunked' -H Expect: --data-binary "@$T/large"
  result .error
  ask "$a" /v1/nothing
  ask "$a" /v1/runs -X PUT
  ask "$a" '/v1/runs?limt=1'
  submit "$a" '{"command": ["true"]}' .error
  submit "$a" '{"command": ["true"], "wait": false}' .error
  grep -ci '^retry-after: [1-9]' "$T/headers"

  expect_output <<'END'
9 400 bad_input
400 the body: the JSON has more than 100000 values
413
413
too_large
404
405
400
200 null
429 rate_limit
1
END
}

@test "an agent sees and kills only its own runs" {
  serve
  submit "$a" '{"command": ["sleep", "60"], "wait": false}' .state
  id=$(result .id)
  for token in "$b" "$a" "$admin"; do
    ask "$token" "/v1/runs/$id"
    for list in runs audit; do
      quietly ask "$token" /v1/$list
      grep -c "$id" "$R"
    done
  done | xargs
  ask "$b" "/v1/runs/$id/kill" -X POST
  ask "$b" /v1/agents/a/kill -X POST
  ask "$b" /v1/agents/a
  ask "$b" '/v1/audit?agent_id=a'
  ask "$a" "/v1/runs/$id/kill" -X POST
  quietly ask "$a" "/v1/runs/$id"
  result '.state, .outcome, .reason, .stdout_truncated'
  ask "$a" "/v1/runs/$id/kill" -X POST

  expect_output <<'END'
202 running
404 0 0 200 1 1 200 1 1
404
403
403
403
200
finished killed manual false
409
END
}

@test "a run that needs approval is 202, and only an operator decides" {
  configure 'actions: {deploy: {ring: 2, approval: true}}'
  serve -r medium
  for verdict in approve reject; do
    submit "$a" '{"command": ["echo", "-n", "done"], "action": "deploy", "stdin": "for the approver"}' .state
    id=$(result .id)
    quietly ask "$admin" /v1/approvals
    grep -c '| for the approver' "$R"
    ask "$a" "/v1/approvals/$id/$verdict" -X POST
    ask "$admin" "/v1/approvals/$id/$verdict" -X POST
    await has_finished "$id"
    result '.reason // .stdout'
  done | xargs

  expect_output <<<'202 awaiting_approval 1 403 200 done 202 awaiting_approval 1 403 200 approval_rejected'
}

@test "the stream has an agent's own events, resumes, and ends with its token" {
  serve
  curl -sN -H "Authorization: Bearer $a" "$url/v1/events" >"$T/stream" &
  listener=$!
  await test -s "$T/stream"
  for token in "$b" "$a"; do quietly submit "$token" '{"command": ["true"]}' .; done
  await grep -q trust_changed "$T/stream"
  sed -n 's/^data: //p' "$T/stream" | jq -r '"\(.agent_id):\(.type)"' | xargs
  curl -sN -H "Authorization: Bearer $a" -H "Last-Event-ID: $(sed -n 's/^id: //p' "$T/stream" | head -1)" "$url/v1/events" >"$T/resumed" &
  await grep -q trust_changed "$T/resumed"
  grep -c ^data "$T/resumed"
  quietly agtsbx token revoke a
  wait $listener
  echo ended

  expect_output <<'END'
a:run_started a:run_finished a:trust_changed
2
ended
END
}

@test "a client that goes away ends its run, and slow ones cost no slot" {
  configure 'limits: {max_concurrent: 1}'
  ulimit -n 128
  serve -r medium
  curl -s -H "Authorization: Bearer $a" "$url/v1/runs" -d '{"command": "trap \"\" TERM; sleep 60"}' &
  await listed running 1
  kill $!
  await listed running 0
  events kill .reason
  python3 -c 'import socket, subprocess, sys
idle = [socket.create_connection(("127.0.0.1", int(sys.argv[1]))) for _ in range(100)]
for each in idle[-60:]: each.send(b"POST /v1/runs HTTP/1.1\r\nAuthorization: Bearer %s\r\nContent-Length: 99\r\n\r\n{" % sys.argv[2].encode())
subprocess.run(sys.argv[3:])' "${url##*:}" "$a" curl -s -H "Authorization: Bearer $b" "$url/v1/runs" -d '{"command": ["true"]}' | jq .exit_code
  pgrep -c -P "$server"

  expect_output <<'END'
cancelled
0
0
END
}

@test "SIGTERM lets a run finish, and past the grace kills it" {
  for grace in 60 0.2; do
    serve -r low --network none --drain-timeout $grace
    submit "$a" '{"command": "touch up; while [ -e up ]; do sleep 0.05; done"}' .outcome &
    await test -e up
    kill "$server"
    await eval '! curl -s "$url/health"'
    [ $grace = 0.2 ] || rm up
    wait $!
    wait "$server"
    echo $?
  done

  expect_output <<'END'
200 exited
0
200 killed
0
END
}

@test "a killed server leaves no run" {
  serve
  quietly submit "$a" '{"command": ["sleep", "60"], "wait": false}' .
  kill -KILL "$server"
  await listed running 0
  await eval '! pgrep -x sleep'
  echo gone

  expect_output <<<'gone'
}

@test "it serves on a Unix socket, and says at once what is wrong with its options" {
  needs curl
  agtsbx serve --socket "$T/socket" 2>/dev/null &
  await test -S "$T/socket"
  curl -s --unix-socket "$T/socket" http://localhost/health
  refused 'in use' serve --socket "$T/socket"
  kill $!
  wait
  works test -e "$T/socket"
  refused 'cannot use' serve --ro missing
  refused 'ring 3' serve -r high --allow-net example.test
  refused 'each token' serve --agent-id a
  refused 'no command' mcp -- true
  refused 'ring 2' mcp --network host
  refused 'not with serve' serve --stage s

  expect_output <<'END'
{"status":"ok"}
refused
no
refused
refused
refused
refused
refused
refused
END
}
