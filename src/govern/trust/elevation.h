#pragma once

#include "govern/state.h"

namespace agtsbx {

struct ElevationRequest {
    std::string agent_id;
    int ring = 2;
    std::optional<std::int64_t> duration_ms;
    std::string reason;
    std::optional<std::string> attestation; ///< Its text.
};

/// Grants the request, or throws Refusal. Either is recorded, and neither is a breach.
[[nodiscard]] Elevation elevate(State& state, const ElevationRequest& request);

} // namespace agtsbx
