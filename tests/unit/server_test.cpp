// The expected values are those of docs/server.md.

#include "govern/admission/tokens.h"
#include "server/api/history.h"
#include "server/api/kept_results.h"
#include "server/api/run_response.h"
#include "server/http/fairness.h"
#include "store/result_json.h"
#include "unit/reasons.h"
#include "unit/scratch_state.h"

#include <doctest/doctest.h>

using namespace agtsbx;
using namespace agtsbx::test;

namespace {

HttpResponse response_to_run(const Ending& ending, std::optional<std::int64_t> retry_after_ms = {}) {
    Result result;
    result.ending = ending;
    result.retry_after_ms = retry_after_ms;
    const Json outline = result_object(result);
    return response_for_result(outline, share(to_line(outline)));
}

/// A run's id is the letter of its agent and a number.
struct ResultKeeper {
    KeptResults kept;

    void add(const std::string& run_ids, const SharedText& text) {
        for (const std::string& id : split(run_ids)) {
            kept.add(id, {id.substr(0, 1), text});
        }
    }

    [[nodiscard]] std::string lost_of(const std::string& run_ids) const {
        Strings lost = split(run_ids);
        std::erase_if(lost, [&](const std::string& id) { return kept.find(id).has_value(); });
        return join(lost, " ");
    }
};

} // namespace

TEST_CASE("a run is answered with 200 however its command ended, and with an error if it never got so far") {
    struct Case {
        std::string what;
        Ending ending;
        unsigned status;
    };
    const std::vector<Case> cases = {
        {"a success", exited(0), 200},
        {"a command that exits with 125", exited(125), 200},
        {"a timeout", ended(Outcome::timeout, 124, "wall_time"), 200},
        {"a kill", killed("manual"), 200},
        {"a denied command", ended(Outcome::refused, 126, "command_denied"), 200},
        {"a missing command", ended(Outcome::setup_failed, 127, "not_found"), 200},
        {"bad input", refused("bad_input"), 400},
        {"a request beyond the ceiling", refused("beyond_ceiling"), 403},
        {"a quarantine", refused("quarantined"), 403},
        {"a failure of the host", ended(Outcome::setup_failed, 125, "host_error"), 500},
        {"a state that cannot be written", refused("state_unavailable"), 503},
    };
    for (const Case& each : cases) {
        CAPTURE(each.what);
        const HttpResponse response = response_to_run(each.ending);
        const Json body = parse_json(*response.body);
        CHECK_EQ(response.status, each.status);
        CHECK_EQ(body.contains("error"), each.status != 200);
        CHECK_EQ(body.value("exit_code", -1), each.ending.exit_code);
    }
    HttpResponse throttled = response_to_run(refused("rate_limit"), 42 * second_ms);
    CHECK_EQ(throttled.status, 429);
    CHECK_EQ(throttled.headers["Retry-After"], "42");
}

TEST_CASE("a new run is refused at an agent's bound or the total, but never to an agent that holds little") {
    struct Case {
        std::string what;
        Holding runs;
        Holding bytes;
        std::size_t request_bytes;
        bool is_served;
    };
    constexpr std::size_t large = 64 * kib + 1;
    const std::vector<Case> cases = {
        {"below both bounds", {99, 399}, {}, 1, true},
        {"100 runs of its own", {100, 100}, {}, 1, false},
        {"400 in all", {2, 400}, {}, 1, false},
        {"400 in all, and fewer than two of its own", {1, 400}, {}, 1, true},
        {"below both bounds on requests", {}, {64 * mib - 1, 256 * mib - 1}, large, true},
        {"64 MiB of its own", {}, {64 * mib, 64 * mib}, large, false},
        {"256 MiB in all", {}, {1, 256 * mib}, large, false},
        {"256 MiB in all, and nothing of its own", {}, {0, 256 * mib}, large, true},
        {"a small request at both bounds", {}, {64 * mib, 256 * mib}, 64 * kib, true},
    };
    for (const Case& each : cases) {
        CAPTURE(each.what);
        HttpResponse response;
        try {
            refuse_run_if_busy(bound_on_runs(4096), each.runs, each.bytes, each.request_bytes);
        } catch (const Error& error) {
            response = error_response(error);
        }
        CHECK_EQ(response.status, each.is_served ? 200 : 429);
        CHECK_EQ(response.headers.contains("Retry-After"), !each.is_served);
    }
}

TEST_CASE("the bounds on connections and runs shrink with the limit on open files") {
    const auto text_for = [](std::size_t open_files) {
        const Bound connections = bound_on_connections(open_files);
        const Bound runs = bound_on_runs(open_files);
        return fmt::format("{} of {} connections, {} of {} runs", connections.per_agent, connections.in_all,
                           runs.per_agent, runs.in_all);
    };
    CHECK_EQ(text_for(1'000'000), "256 of 2048 connections, 100 of 400 runs");
    CHECK_EQ(text_for(4096), "256 of 2048 connections, 100 of 400 runs");
    CHECK_EQ(text_for(600), "150 of 300 connections, 100 of 240 runs");
    CHECK_EQ(text_for(100), "25 of 50 connections, 20 of 40 runs");
}

TEST_CASE("an agent whose requests took more than 10 ms waits as long, up to a second") {
    for (const auto& each : std::map<int, int>{{10, 0}, {11, 11}, {1000, 1000}, {5000, 1000}}) {
        CHECK_EQ(pause_after(Milliseconds(each.first)) / Milliseconds(1), each.second);
    }
}

TEST_CASE("at the total, a connection of the agent that has most is closed, but none that waits for a run") {
    const OpenConnection a{"a"};
    const OpenConnection b{"b"};
    const OpenConnection b_waiting{"b", true};
    const OpenConnection no_token{""};
    constexpr std::size_t none = SIZE_MAX;
    CHECK_EQ(connection_to_close({a, b, b}).value_or(none), 1);
    CHECK_EQ(connection_to_close({a, b_waiting, b}).value_or(none), 2);
    CHECK_EQ(connection_to_close({b_waiting, b_waiting, a}).value_or(none), 2);
    CHECK_EQ(connection_to_close({a, b, no_token, no_token}).value_or(none), 2);
    CHECK_EQ(connection_to_close({b_waiting, b_waiting}).value_or(none), none);
}

TEST_CASE_FIXTURE(ResultKeeper, "an agent's 1001st result pushes out only its own oldest") {
    add("b1", share("{}"));
    for (int number = 1; number <= 1000; ++number) {
        add(fmt::format("a{}", number), share("{}"));
    }
    CHECK_EQ(lost_of("a1 a2 b1"), "");
    add("a1001", share("{}"));
    CHECK_EQ(lost_of("a1 a2 a1001 b1"), "a1");
}

TEST_CASE_FIXTURE(ResultKeeper,
                  "past 64 MiB an agent loses its oldest result, and past 256 MiB the largest does") {
    const SharedText result = share(std::string(16 * mib, 'x'));
    const std::string others = "b1 b2 b3 c1 c2 c3 d1 d2 d3 e1 e2 e3";
    add(others, result);
    add("a1 a2 a3 a4", result);
    CHECK_EQ(lost_of("a1 " + others), "");
    add("f1", result);
    CHECK_EQ(lost_of("a1 a2 f1 " + others), "a1");

    kept = {};
    add("b1 a1 a2 a3 a4 a5", result);
    CHECK_EQ(lost_of("b1 a1 a2 a5"), "a1");
}

TEST_CASE_FIXTURE(ScratchState,
                  "an agent's token sees its own runs, an operator's all, and a revoked one none") {
    std::string agents_token;
    std::string operators_token;
    state.change([&] {
        agents_token = create_token(state, "bot", false);
        operators_token = create_token(state, "admin", true);
    });
    const auto seen_with = [&](const std::string& token) {
        const std::optional<Bearer> bearer = find_bearer(state, token);
        Strings agents = split("admin anonymous bot bot2");
        std::erase_if(agents, [&](const std::string& agent) { return !bearer || !bearer->may_see(agent); });
        return join(agents, " ");
    };
    CHECK_EQ(seen_with(agents_token), "bot");
    CHECK_EQ(seen_with(operators_token), "admin anonymous bot bot2");
    CHECK_EQ(seen_with(agents_token + "0"), "");
    state.change([&] { (void)revoke_tokens(state, "bot"); });
    CHECK_EQ(seen_with(agents_token), "");
    CHECK_EQ(seen_with(operators_token), "admin anonymous bot bot2");
}

TEST_CASE_FIXTURE(ScratchState, "a list of one agent's runs has no other's, even one that names that agent") {
    state.change([&] {
        state.record("run_refused", {"bot", "first"}, Json::object());
        state.record("run_refused", {"bot2", "second"}, {{"action", {{"agent_id", "bot"}}}});
        state.record("run_refused", {"bot", "third"}, Json::object());
    });
    const auto listed = [&](const EventFilter& filter) {
        Strings ids;
        for (const Json& run : latest_runs(state, filter, 10)) {
            ids.push_back(run.at("run_id"));
        }
        return join(ids, " ");
    };
    CHECK_EQ(listed({}), "third second first");
    CHECK_EQ(listed({.agent_id = "bot"}), "third first");
    CHECK_EQ(listed({.agent_id = "bot", .run_id = "second"}), "");
}
