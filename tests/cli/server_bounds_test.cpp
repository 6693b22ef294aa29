// What one agent can hold in `serve`, and that it takes nothing from another. support/greedy_client.py is the
// client.

#include "support/shell.h"

namespace {

const std::string with_greedy = R"sh(
        greedy() { python3 "$SOURCE/support/greedy_client.py" $1 "$url" $server "$a" "$b"; }
        fill_the_slot() {
          configure 'limits: {max_concurrent: 1}'; agtsbx -r low --agent-id holder -- sleep 80 & await listed running 1
        })sh";

} // namespace

TEST_CASE("unread answers with the same large result share one copy") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        serve -r medium; greedy same_result
    )sh",
                  "30x200 small\n1048576");
}

TEST_CASE("an agent that leaves 64 MiB unread gets no more output until it reads, and another agent does") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        serve -r medium; greedy different_results
    )sh",
                  R"(
        7x200
        0 0 True 429
        1048576
        6x1048576
        1048576)");
}

TEST_CASE("an agent's results push out only its own") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        serve -r medium; greedy kept_results
    )sh",
                  "mine 404\nFalse True");
}

TEST_CASE("the requests of an agent's queued runs are bounded in size") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        fill_the_slot; serve -r medium; greedy queued_requests; quietly agtsbx kill a; quietly agtsbx kill holder
    )sh",
                  "8x202 1x429\n202 202");
}

TEST_CASE("an agent's queued runs leave file descriptors for another's") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        fill_the_slot
        agtsbx() { [ $1 != serve ] || { ulimit -Sn 64; exec agtsbx "$@"; }; command agtsbx "$@"; }
        serve -r medium; greedy queued_runs; quietly agtsbx kill a; quietly agtsbx kill holder
    )sh",
                  "12x202 2x429 202");
}

TEST_CASE("an agent's connections do not push out another's") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        ulimit -n 128; serve -r medium; greedy connections
    )sh",
                  "429 an agent may have 32 connections in use\nHTTP/1.1 200 OK");
}

TEST_CASE("an agent's slow requests do not all come before another's") {
    EXPECT_OUTPUT(with_greedy + R"sh(
        needs sqlite3
        serve
        sqlite3 "$AGTSBX_STATE_DIR/state.db" '.timeout 20000' 'INSERT INTO events SELECT value, (SELECT line FROM events LIMIT 1) FROM generate_series(100, 30000)'
        greedy slow_requests
    )sh",
                  "overtakes");
}

TEST_CASE("listing agents reads their violations once") {
    // Counting for each agent would read 10^9 rows, which takes many times the CPU time that is allowed here.
    EXPECT_OUTPUT(R"sh(
        needs sqlite3
        quietly agtsbx trust set clean 0.5
        sqlite3 "$AGTSBX_STATE_DIR/state.db" "INSERT INTO agents (id, score) SELECT 'x' || value, 500 FROM generate_series(1, 5000);
          INSERT INTO violations SELECT id, 'run', $(date +%s)000 FROM agents, generate_series(1, 40) WHERE id != 'clean';
          INSERT INTO violations VALUES ('clean', 'long ago', 0)"
        ulimit -t 10
        counts='group_by(.violations) | map([.[0].violations, length])'
        agtsbx trust list --json | jq -c "$counts"
        serve; quietly ask "$admin" /v1/agents; result ".agents | $counts"
    )sh",
                  "[[0,1],[40,5000]]\n[[0,1],[40,5000]]");
}

TEST_CASE("small chunked requests take no room from each other") {
    EXPECT_OUTPUT(R"sh(
        serve -r medium
        python3 -c 'import http.client, sys
        links = [http.client.HTTPConnection(sys.argv[1].removeprefix("http://")) for _ in range(20)]
        for link in links:
            link.putrequest("POST", "/v1/runs"); link.putheader("Authorization", "Bearer " + sys.argv[2])
            link.putheader("Transfer-Encoding", "chunked"); link.endheaders()
        for link in links:
            link.send(b"14\r\n{\"command\":[\"true\"]}\r\n0\r\n\r\n")
        print({link.getresponse().status for link in links})' "$url" "$a"
    )sh",
                  "{200}");
}
