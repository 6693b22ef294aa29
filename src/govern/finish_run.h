#pragma once

#include "govern/state.h"
#include "model/result.h"
#include "policy/rules/agent_trust.h"

namespace agtsbx {

/// All that is known when a run is over.
struct RunReport {
    const Result& result;
    const Profile& profile;
    bool started = false;
    std::optional<std::int64_t> usage_id; ///< Set if it was charged to an agent's quotas.
    std::optional<int> needed_ring;       ///< Set if it was refused for reaching above its ring.
    bool has_violation_on_record = false;
};

[[nodiscard]] Subject subject_of(const Result& result);

// These are called within State::change.

void record_start(State& state, const Result& result);
/// Records the end, moves the score, and raises the alerts that are due. Returns whether that
/// quarantined the agent.
bool finish_run(State& state, const RunReport& report);

} // namespace agtsbx
