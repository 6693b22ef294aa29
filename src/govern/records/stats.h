#pragma once

#include "govern/state.h"

namespace agtsbx {

/// What one agent's events since some time add up to.
struct AgentStats {
    struct Moves {
        std::int64_t count = 0;
        std::int64_t thousandths = 0;
    };

    std::int64_t runs = 0;
    std::int64_t failures = 0;
    std::int64_t runs_last_hour = 0;
    std::int64_t failures_last_hour = 0;
    std::int64_t refusals = 0;
    std::int64_t violations = 0;
    std::int64_t denials = 0;
    std::int64_t near_limit = 0;
    double cpu_seconds = 0;
    double wall_seconds = 0;
    std::int64_t peak_memory_bytes = 0;
    std::int64_t network_bytes = 0;
    double risk_weight = 0;
    std::map<std::string, Moves> score_moves; ///< By cause.
};

/// By agent id; with one given, only that agent's.
[[nodiscard]] std::map<std::string, AgentStats> gather_stats(const State& state, Timestamp since,
                                                             const std::string& agent_id);

} // namespace agtsbx
