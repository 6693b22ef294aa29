// The command's environment. It is data until the last exec: nothing outside the sandbox sees it.

#include "plan/draft.h"

#include <set>

namespace agtsbx {
namespace {

constexpr std::string_view always_passed =
    "CI LANG LANGUAGE LC_* TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE";

void pass(Draft& draft, const std::string& pattern) {
    const bool is_prefix = pattern.ends_with('*');
    const std::string name = pattern.substr(0, pattern.size() - (is_prefix ? 1 : 0));
    const Environment& given = draft.host.environment;
    for (auto at = given.lower_bound(name);
         at != given.end() && (is_prefix ? at->first.starts_with(name) : at->first == name); ++at) {
        draft.plan.environment[at->first] = at->second;
    }
}

/// Of options with the same name or pattern, only the last has an effect.
std::vector<const VariableRequest*> without_repeats(const std::vector<VariableRequest>& variables) {
    std::set<std::pair<std::string_view, bool>> seen;
    std::vector<const VariableRequest*> kept;
    std::for_each(variables.rbegin(), variables.rend(), [&](const VariableRequest& variable) {
        if (seen.emplace(variable.name, variable.value.has_value()).second) {
            kept.push_back(&variable);
        }
    });
    std::ranges::reverse(kept);
    return kept;
}

} // namespace

void plan_environment(Draft& draft) {
    Environment& environment = draft.plan.environment;
    environment["HOME"] = draft.plan.places.home;
    if (draft.has_namespaces()) {
        environment["USER"] = environment["LOGNAME"] = "sandbox";
    }
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        if (contains(draft.path, value_of(draft.host.environment, variable) + "/bin")) {
            pass(draft, variable);
        }
    }
    for (const std::string& pattern : split(always_passed)) {
        pass(draft, pattern);
    }
    for (const auto& [name, value] : draft.rules().set_variables) {
        // Without namespaces /tmp is the host's, and out of reach.
        environment[name] = value == "/tmp" ? draft.plan.places.temp : value;
    }
    for (const std::string& pattern : draft.rules().passed_variables) {
        pass(draft, pattern);
    }
    for (const VariableRequest* variable : without_repeats(draft.request().variables)) {
        const auto& [name, value] = *variable;
        if (value) {
            environment[name] = *value;
        } else {
            pass(draft, name);
        }
    }
    // Last, so that no pattern above lets a secret's value in after all.
    for (const auto& [name, placeholder] : draft.inputs.placeholders) {
        environment[name] = placeholder;
    }
}

} // namespace agtsbx
