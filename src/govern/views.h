#pragma once

// The state as JSON, the same from the command line and from the server.

#include "govern/approvals/approvals.h"

namespace agtsbx {

[[nodiscard]] Json json_of(const ListedRun& run);
[[nodiscard]] Json json_of(const PendingApproval& pending);
[[nodiscard]] Json json_of(const Agent& agent, const State& state);
[[nodiscard]] Json json_of(const std::vector<Agent>& agents, const State& state);

} // namespace agtsbx
