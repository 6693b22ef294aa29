#pragma once

// The runs that are under way.

#include "govern/state.h"
#include "policy/rules/policy.h"

namespace agtsbx {

enum class RunState { awaiting_stage, awaiting_approval, queued, running };
template <>
inline constexpr std::string_view enum_words<RunState> = "awaiting_stage awaiting_approval queued running";

struct ListedRun {
    Subject subject;
    std::string state;
    Timestamp since = 0;
    std::string level;
    std::int64_t ring = 0;
    std::string command;                  ///< Quoted as for a shell.
    std::optional<std::int64_t> usage_id; ///< From charge_run, once an agent's run has started.
};

/// The runs that are alive, with the queued ones in the order of their turns.
[[nodiscard]] std::vector<ListedRun> list_runs(const State& state);

// The rest are called within State::change.

/// A run that is listed in that state already keeps its place.
void list_run(State& state, const Subject& subject, RunState run_state, const AgentTrust& agent_trust,
              const Strings& command, std::optional<std::int64_t> usage_id = std::nullopt);
void unlist_run(State& state, const std::string& run_id);

/// Records the end of each run whose launcher was killed. One that had started counts as a failure.
void record_lost_runs(State& state);

} // namespace agtsbx
