// The expected values are those of docs/governance.md, agtsbx-config(5) and agtsbx-profile(5).

#include "govern/admission/queue.h"
#include "govern/admission/quotas.h"
#include "govern/runs.h"
#include "govern/trust/agents.h"
#include "unit/scratch_state.h"

#include <doctest/doctest.h>

using namespace agtsbx;
using namespace agtsbx::test;

namespace {

AgentTrust trust_at(const std::string& agent_id, RiskLevel level = RiskLevel::medium,
                    Ring ring = Ring::confined) {
    AgentTrust trust;
    trust.agent_id = agent_id;
    trust.profile.level = level;
    trust.ring.value = ring;
    return trust;
}

/// So many runs that were alike. Times are in minutes before now.
struct EarlierRuns {
    int count = 1;
    std::int64_t started = 0;
    std::optional<std::int64_t> ended = 0;
    double cpu_seconds = 0;
    AgentTrust trust = trust_at("bot");
};

struct QuotaHistory : ScratchState {
    /// Forgets all other runs.
    void set_history(const std::vector<EarlierRuns>& history) {
        Database& database = state.database();
        state.change([&] {
            database.execute("DELETE FROM usage");
            for (const EarlierRuns& runs : history) {
                for (int run = 0; run < runs.count; ++run) {
                    const std::int64_t id = charge_run(database, runs.trust);
                    charge_cpu(database, id, runs.cpu_seconds);
                    if (runs.ended) {
                        end_usage(database, id, false);
                    }
                    database.execute("UPDATE usage SET started = started - ?, ended = ended - ? WHERE id = ?",
                                     {runs.started * minute_ms, runs.ended.value_or(0) * minute_ms, id});
                }
            }
        });
    }

    /// Rounded up; 0 if the run may start.
    [[nodiscard]] std::int64_t minutes_to_wait(const AgentTrust& trust) const {
        try {
            check_quotas(state.database(), host.config.caps, trust);
        } catch (const Throttled& refusal) {
            return (refusal.retry_after_ms() + minute_ms - 1) / minute_ms;
        }
        return 0;
    }
};

/// A run's id is the letter of its agent and a number.
struct SlotQueue : ScratchState {
    std::map<std::string, ControlFifo> alive;

    void put(const std::string& run_id, RunState run_state, bool has_started = false) {
        const std::string agent = run_id.starts_with("anonymous") ? "anonymous" : run_id.substr(0, 1);
        alive.try_emplace(run_id, state.folder(), run_id, agent);
        state.change([&] {
            const AgentTrust trust = trust_at(agent);
            list_run(state, {agent, run_id}, run_state, trust, {"true"},
                     has_started ? std::optional(charge_run(state.database(), trust)) : std::nullopt);
        });
    }

    [[nodiscard]] std::string queue() const { return join(position_in_queue(state, "new").ahead, " "); }
    [[nodiscard]] bool has_turn(const std::string& run_id) const {
        return position_in_queue(state, run_id).has_turn();
    }
};

} // namespace

TEST_CASE_FIXTURE(QuotaHistory, "a run waits until every sliding window has room for it") {
    struct Case {
        std::string what;
        std::vector<EarlierRuns> history;
        std::int64_t minutes;
    };
    AgentTrust next = trust_at("bot");
    next.profile.quotas.runs_per_hour.value = 20;
    next.profile.quotas.runs_per_day.value = 30;
    next.profile.quotas.cpu_ms_per_hour.value = minute_ms;
    const AgentTrust other_agent = trust_at("other");
    const AgentTrust other_level = trust_at("bot", RiskLevel::high);
    const AgentTrust other_ring = trust_at("bot", RiskLevel::medium, Ring::standard);
    const std::vector<Case> cases = {
        {"9 in this minute", {{9}}, 0},
        {"10 in this minute", {{10}}, 1},
        {"10 in the minute before", {{10, 1}}, 0},
        {"10 in this minute, at another level", {{10, 0, 0, 0, other_level}}, 1},
        {"10 in this minute, in another ring", {{10, 0, 0, 0, other_ring}}, 0},

        {"19 in this hour", {{19, 45}}, 0},
        {"20 in this hour", {{20, 45}}, 15},
        {"the oldest of 20 makes room", {{1, 50}, {19, 5}}, 10},
        {"20 in the hour before", {{20, 61}}, 0},
        {"20 in another ring", {{20, 45, 0, 0, other_ring}}, 15},
        {"20 at another level", {{20, 45, 0, 0, other_level}}, 0},
        {"20 of another agent", {{20, 45, 0, 0, other_agent}}, 0},

        {"29 in this day", {{29, 1200}}, 0},
        {"30 in this day", {{30, 1200}}, 240},
        {"the longest wait counts", {{10, 1200}, {20, 45}}, 240},

        {"999 of all agents", {{999, 30, 0, 0, other_agent}}, 0},
        {"1000 of all agents", {{1000, 30, 0, 0, other_agent}}, 30},

        {"59 s of CPU time", {{1, 10, 5, 59}}, 0},
        {"CPU time adds up", {{1, 40, 35, 30}, {1, 10, 5, 30}}, 25},
        {"CPU time stays for an hour after the end", {{1, 120, 50, 60}}, 10},
        {"and no longer", {{1, 120, 61, 60}}, 0},
        {"CPU time of a run under way", {{1, 120, std::nullopt, 60}}, 60},
    };
    for (const Case& each : cases) {
        CAPTURE(each.what);
        set_history(each.history);
        CHECK_EQ(minutes_to_wait(next), each.minutes);
    }
}

TEST_CASE_FIXTURE(QuotaHistory, "a cooldown counts from the end of the last run") {
    AgentTrust next = trust_at("bot");
    next.profile.quotas.cooldown_ms.value = 10 * minute_ms;
    CHECK_EQ(minutes_to_wait(next), 0);
    set_history({{1, 30, 4}});
    CHECK_EQ(minutes_to_wait(next), 6);
    set_history({{1, 30, 10}});
    CHECK_EQ(minutes_to_wait(next), 0);
}

TEST_CASE_FIXTURE(QuotaHistory, "asking for another level is no way round a quota") {
    AgentTrust next = trust_at("bot", RiskLevel::high);
    set_history({{1, 45}, {1, 40, 0, 0, next}});
    CHECK_EQ(minutes_to_wait(next), 0);
    Ceiling medium{trust_at("bot").profile, next.ring};
    medium.profile.quotas.runs_per_hour.value = 2;
    next.ceilings = {medium};
    CHECK_EQ(minutes_to_wait(next), 15);
}

TEST_CASE_FIXTURE(QuotaHistory, "a release resets that agent's quotas") {
    set_history({{10}, {10, 0, 0, 0, trust_at("other")}});
    state.change([&] { release(state, "bot"); });
    CHECK_EQ(minutes_to_wait(trust_at("bot")), 0);
    CHECK_EQ(minutes_to_wait(trust_at("other")), 1);
}

TEST_CASE_FIXTURE(SlotQueue,
                  "only agents' live runs hold slots, and free ones go to the first in the queue") {
    host.config.caps.concurrent = 2;
    put("a1", RunState::running);
    put("anonymous1", RunState::running);
    put("a2", RunState::awaiting_approval);
    CHECK(has_turn("new"));

    put("b1", RunState::running);
    put("c1", RunState::queued);
    put("d1", RunState::queued);
    put("c1", RunState::queued); // It keeps its place.
    CHECK(has_turn("b1"));
    CHECK_FALSE(has_turn("c1"));

    alive.erase("a1");
    CHECK(has_turn("c1"));
    CHECK_FALSE(has_turn("d1"));
    CHECK_FALSE(has_turn("new"));

    alive.erase("c1");
    CHECK(has_turn("d1"));
}

TEST_CASE_FIXTURE(SlotQueue, "an agent that gets a slot has its other queued runs moved to the back") {
    for (const std::string& run_id : split("a1 a2 a3 b1 b2 c1")) {
        put(run_id, RunState::queued);
    }
    for (const char* queue_afterwards : {"b1 b2 c1 a2 a3", "c1 a2 a3 b2", "a2 a3 b2", "b2 a3", "a3"}) {
        const std::string first = split(queue()).at(0);
        put(first, RunState::running);
        state.change([&] { move_to_back_of_queue(state, first.substr(0, 1)); });
        CHECK_EQ(queue(), queue_afterwards);
    }
}

TEST_CASE_FIXTURE(SlotQueue, "a run whose launcher was killed fails once, and only if it had started") {
    put("a1", RunState::running, true);
    put("b1", RunState::queued);
    put("c1", RunState::running, true);
    alive.erase("a1");
    alive.erase("b1");
    state.change([&] { record_lost_runs(state); });
    state.change([&] { record_lost_runs(state); });
    CHECK_EQ(read_agent(state, "a").score.thousandths, 400);
    CHECK_EQ(read_agent(state, "b").score.thousandths, 500);
    CHECK_EQ(read_agent(state, "c").score.thousandths, 500);
}
