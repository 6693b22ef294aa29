#pragma once

#include "base/clock.h"
#include "base/names.h"

#include <compare>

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

    // NOLINTNEXTLINE(modernize-use-nullptr): clang 14 mistakes the 0 that it is compared with.
    auto operator<=>(const Score&) const = default;
};

/// The least score for each level and ring but the last.
struct Thresholds {
    Score low_risk{800};
    Score medium_risk{500};
    Score ring_1{950};
    Score ring_2{600};
};

/// A wider ring for a while.
struct Elevation {
    Ring ring = Ring::standard;
    Timestamp until = 0;
    std::string reason;
};

/// What is stored about an agent.
struct Agent {
    std::string id;
    Score score;
    bool consensus = false;
    std::optional<std::string> quarantine = {}; ///< Why it is quarantined, if it is.
    std::optional<Elevation> elevation = {};
};

/// A request reaches above its ring.
class RingBreach : public Refusal {
public:
    template <typename... Args>
    RingBreach(int needed_ring, fmt::format_string<Args...> text, Args&&... args)
        : Refusal(Reason::ring_breach, text, std::forward<Args>(args)...), needed_ring_(needed_ring) {}

    [[nodiscard]] int needed_ring() const { return needed_ring_; }

private:
    int needed_ring_;
};

/// The work itself is above the ring, by its action or its language, and not an option that it runs under.
class JobBreach : public RingBreach {
public:
    using RingBreach::RingBreach;
};

constexpr std::string_view anonymous_agent = "anonymous";

[[nodiscard]] Score parse_score(std::string_view text);
[[nodiscard]] std::string text_of(Score score);
/// Throws Refusal for ring 0, and InputError for what is no ring.
[[nodiscard]] Ring parse_ring(std::string_view text);
/// "anonymous" is refused: it stands for having no id.
[[nodiscard]] std::string parse_agent_id(std::string_view text);

[[nodiscard]] RiskLevel level_for(Score score, const Thresholds& thresholds);
[[nodiscard]] Ring ring_for(Score score, bool consensus, const Thresholds& thresholds);

} // namespace agtsbx
