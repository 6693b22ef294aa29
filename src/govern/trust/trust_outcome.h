#pragma once

#include "govern/trust/agents.h"
#include "model/profile.h"
#include "model/result.h"

namespace agtsbx {

/// What a run says of its agent. With nothing set, the score stays.
struct TrustOutcome {
    bool failed = false; ///< For the failure rate, which counts it whether or not the score does.
    bool clean = false;
    std::optional<Violation> violation = {};
};

[[nodiscard]] std::optional<Violation> violation_by(const Denial& denial);

/// `needed_ring` is set if the run was refused for reaching above its ring.
[[nodiscard]] TrustOutcome trust_outcome_of(const Result& result, const Profile& profile,
                                            std::optional<int> needed_ring);

/// The limits of which the run used more than `share`, by name, each with a sentence.
[[nodiscard]] std::map<std::string, std::string> limits_neared(const Usage& usage, const Limits& limits,
                                                               Score share);

} // namespace agtsbx
