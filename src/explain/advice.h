#pragma once

#include "explain/ruling.h"

namespace agtsbx {

/// All that a plan is made from.
struct PlanSources {
    Request request;
    AgentTrust agent_trust;
    Host host;
    RunInputs inputs;
};

/// The narrowest options that turn the ruling on an act into its opposite; empty if none do. Each is tried on
/// a plan of its own, so the advice is known to work.
[[nodiscard]] std::string option_that_changes(const Act& act, const Ruling& ruling, const PlannedRun& run,
                                              const PlanSources& sources);

} // namespace agtsbx
