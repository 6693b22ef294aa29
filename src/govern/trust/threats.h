#pragma once

#include "model/monitoring.h"
#include "model/result.h"
#include "policy/config/config.h"

namespace agtsbx {

/// Heuristics over what a run started, was denied and sent: at most one threat of each pattern. They
/// raise events, and stop nothing.
[[nodiscard]] std::vector<Threat> find_threats(const Result& result, const Monitoring& monitoring,
                                               const ThreatRules& rules);

} // namespace agtsbx
