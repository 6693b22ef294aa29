# What one agent can hold in `serve`, and that it takes nothing from another. support/greedy_client.py is the client.
# shellcheck disable=SC2154 # `serve` sets its variables.

load ../support/harness

greedy() { python3 "$CHECKOUT/tests/support/greedy_client.py" "$1" "$url" "$server" "$a" "$b"; }

fill_the_slot() {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id holder -- sleep 80 &
  await listed running 1
}

@test "unread answers with the same large result share one copy" {
  serve -r medium
  greedy same_result

  expect_output <<'END'
30x200 small
1048576
END
}

@test "an agent that leaves 64 MiB unread gets no more output until it reads, and another agent does" {
  serve -r medium
  greedy different_results

  expect_output <<'END'
7x200
0 0 True 429
1048576
6x1048576
1048576
END
}

@test "an agent's results push out only its own" {
  serve -r medium
  greedy kept_results

  expect_output <<'END'
mine 404
False True
END
}

@test "the requests of an agent's queued runs are bounded in size" {
  fill_the_slot
  serve -r medium
  greedy queued_requests
  quietly agtsbx kill a
  quietly agtsbx kill holder

  expect_output <<'END'
8x202 1x429
202 202
END
}

@test "an agent's queued runs leave file descriptors for another's" {
  fill_the_slot
  agtsbx() {
    [ "$1" != serve ] || {
      ulimit -Sn 64
      exec agtsbx "$@"
    }
    command agtsbx "$@"
  }
  serve -r medium
  greedy queued_runs
  quietly agtsbx kill a
  quietly agtsbx kill holder

  expect_output <<<'12x202 2x429 202'
}

@test "an agent's connections do not push out another's" {
  ulimit -n 128
  serve -r medium
  greedy connections

  expect_output <<'END'
429 an agent may have 32 connections in use
HTTP/1.1 200 OK
END
}

@test "an agent's slow requests do not all come before another's" {
  needs sqlite3
  serve
  sqlite3 "$AGTSBX_STATE_DIR/state.db" '.timeout 20000' 'INSERT INTO events SELECT value, (SELECT line FROM events LIMIT 1) FROM generate_series(100, 30000)'
  greedy slow_requests

  expect_output <<<'overtakes'
}

@test "listing agents reads their violations once" {
  # Counting for each agent would read 10^9 rows, which takes many times the CPU time that is allowed here.
  needs sqlite3
  quietly agtsbx trust set clean 0.5
  sqlite3 "$AGTSBX_STATE_DIR/state.db" "INSERT INTO agents (id, score) SELECT 'x' || value, 500 FROM generate_series(1, 5000);
  INSERT INTO violations SELECT id, 'run', $(date +%s)000 FROM agents, generate_series(1, 40) WHERE id != 'clean';
  INSERT INTO violations VALUES ('clean', 'long ago', 0)"
  ulimit -t 10
  counts='group_by(.violations) | map([.[0].violations, length])'
  agtsbx trust list --json | jq -c "$counts"
  serve
  quietly ask "$admin" /v1/agents
  result ".agents | $counts"

  expect_output <<'END'
[[0,1],[40,5000]]
[[0,1],[40,5000]]
END
}

@test "small chunked requests take no room from each other" {
  serve -r medium
  python3 -c 'import http.client, sys
links = [http.client.HTTPConnection(sys.argv[1].removeprefix("http://")) for _ in range(20)]
for link in links:
    link.putrequest("POST", "/v1/runs"); link.putheader("Authorization", "Bearer " + sys.argv[2])
    link.putheader("Transfer-Encoding", "chunked"); link.endheaders()
for link in links:
    link.send(b"14\r\n{\"command\":[\"true\"]}\r\n0\r\n\r\n")
print({link.getresponse().status for link in links})' "$url" "$a"

  expect_output <<<'{200}'
}
