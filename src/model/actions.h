#pragma once

#include "model/trust.h"

namespace agtsbx {

/// What a run is said to be for.
struct Action {
    std::string id;
    int ring = 1; ///< The narrowest that may do it. No run has 0.
    Score risk_weight{900};
    bool reversible = false;
    bool approval = false;
    std::string origin = "the default for an unknown action";
};

/// What is said of the actions that a pattern matches. What it leaves open comes from a wider one.
struct ActionRule {
    std::string pattern;
    std::string origin;
    std::optional<int> ring = {};
    std::optional<Score> risk_weight = {};
    std::optional<bool> reversible = {};
    std::optional<bool> approval = {};
};

/// In lower case, so that no spelling escapes a rule.
[[nodiscard]] std::string parse_action_id(std::string_view text);
/// An id, PREFIX.* or *.
[[nodiscard]] std::string parse_action_pattern(std::string_view text);
[[nodiscard]] bool matches_action(const std::string& pattern, const std::string& id);

/// The built-in rules, overridden by the configured ones from the widest pattern to the narrowest.
[[nodiscard]] Action find_action(const std::string& id, std::vector<ActionRule> configured);

} // namespace agtsbx
