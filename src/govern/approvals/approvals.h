#pragma once

#include "govern/runs.h"

namespace agtsbx {

enum class Verdict { approved, rejected, expired };
template <>
inline constexpr std::string_view enum_words<Verdict> = "approved rejected expired";

struct PendingApproval {
    ListedRun run;
    std::string rule;
    std::string plan; ///< The page that the person decides on.
    Timestamp expires = 0;
};

/// Those whose run is still waiting.
[[nodiscard]] std::vector<PendingApproval> pending_approvals(const State& state);
[[nodiscard]] std::optional<Verdict> verdict_on(const State& state, const std::string& run_id);

// The rest are called within State::change.

void request_approval(State& state, const Subject& subject, const std::string& rule, const std::string& plan);
/// Only the first verdict counts; returns whether this was it. `by` says how it was given.
bool decide_approval(State& state, const Subject& subject, Verdict verdict, std::string_view by,
                     const std::string& reason = "");

} // namespace agtsbx
