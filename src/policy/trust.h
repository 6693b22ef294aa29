#pragma once

#include "base/names.h"

namespace agtsbx {

/// How risky the job is.
enum class RiskLevel { low, medium, high };
template <>
inline constexpr std::string_view enum_words<RiskLevel> = "low medium high";

/// How far the agent is trusted. Ring 0 is the operator's own, so no run can have it.
enum class Ring { privileged = 1, standard = 2, confined = 3 };

[[nodiscard]] inline int number_of(Ring ring) {
    return static_cast<int>(ring);
}

/// A trust score from 0 to 1, held exactly.
struct Score {
    int thousandths = 0;
};

constexpr Score new_agent_score{500};
constexpr std::string_view anonymous_agent = "anonymous";

[[nodiscard]] Score parse_score(std::string_view text);
/// Throws Refusal for ring 0, and InputError for what is no ring.
[[nodiscard]] Ring parse_ring(std::string_view text);
[[nodiscard]] std::string parse_agent_id(std::string_view text);

[[nodiscard]] RiskLevel level_for(Score score);
[[nodiscard]] Ring ring_for(Score score, bool consensus);

} // namespace agtsbx
