#include "policy/actions.h"

namespace agtsbx {

std::string parse_action_id(std::string_view text) {
    constexpr std::size_t longest = 256;
    if (!is_word(text, "._:-/") || !is_word(text.substr(0, 1), "") || text.size() > longest ||
        text.ends_with('.')) {
        throw InputError(
            "{} is not an action: use up to {} letters, digits and . _ : - /, as in deploy.staging",
            quote(text), longest);
    }
    return lowercase(text);
}

std::string parse_action_pattern(std::string_view text) {
    if (text == "*") {
        return "*";
    }
    return text.ends_with(".*") ? parse_action_id(text.substr(0, text.size() - 2)) + ".*"
                                : parse_action_id(text);
}

bool matches_action(const std::string& pattern, const std::string& id) {
    return pattern.ends_with('*') ? (id + ".").starts_with(pattern.substr(0, pattern.size() - 1))
                                  : pattern == id;
}

Action find_action(const std::string& id, std::vector<ActionRule> configured) {
    std::vector<ActionRule> rules = {
        {"file.read", "built in", 3, Score{100}, true},
        {"file.write", "built in", 2, Score{500}, true},
        {"deploy.*", "built in", 1, Score{900}, false},
        {"admin.*", "built in", 0, Score{1000}, false},
    };
    std::ranges::stable_sort(configured, {}, [](const ActionRule& rule) {
        return rule.pattern.ends_with('*') ? rule.pattern.size() : SIZE_MAX;
    });
    append(rules, configured);
    Action action{id};
    for (const ActionRule& rule : rules) {
        if (matches_action(rule.pattern, id)) {
            action = {id,
                      rule.ring.value_or(action.ring),
                      rule.risk_weight.value_or(action.risk_weight),
                      rule.reversible.value_or(action.reversible),
                      rule.approval.value_or(action.approval),
                      rule.ring ? rule.origin : action.origin};
        }
    }
    return action;
}

} // namespace agtsbx
