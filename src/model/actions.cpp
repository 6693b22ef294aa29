#include "model/actions.h"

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
    const auto narrowness = [](const std::string& pattern) {
        return pattern.ends_with('*') ? pattern.size() : SIZE_MAX;
    };
    const std::vector<Action> built_in = {
        {"file.read", 3, Score{100}, true, false, "built in"},
        {"file.write", 2, Score{500}, true, false, "built in"},
        {"deploy.*", 1, Score{900}, false, false, "built in"},
        {"admin.*", 0, Score{1000}, false, false, "built in"},
    };
    const auto known =
        std::ranges::find_if(built_in, [&](const Action& each) { return matches_action(each.id, id); });
    Action action = known != built_in.end() ? *known : Action();
    action.id = id;
    std::ranges::sort(configured, {}, [&](const ActionRule& rule) { return narrowness(rule.pattern); });
    for (const ActionRule& rule : configured) {
        if (!matches_action(rule.pattern, id)) {
            continue;
        }
        action = {id,
                  rule.ring.value_or(action.ring),
                  rule.risk_weight.value_or(action.risk_weight),
                  rule.reversible.value_or(action.reversible),
                  rule.approval.value_or(action.approval),
                  rule.ring ? rule.origin : action.origin};
        // Whoever loosens "*" is not thinking of admin.*.
        if (known != built_in.end() && narrowness(rule.pattern) < narrowness(known->id)) {
            action = {id,
                      std::min(action.ring, known->ring),
                      std::max(action.risk_weight, known->risk_weight),
                      action.reversible && known->reversible,
                      action.approval,
                      action.ring < known->ring ? action.origin : known->origin};
        }
    }
    return action;
}

} // namespace agtsbx
