// The command's environment. It is data until the last exec: nothing outside the sandbox sees it.

#include "plan/draft.h"

namespace agtsbx {
namespace {

constexpr std::string_view always_passed =
    "CI LANG LANGUAGE LC_* TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE";

void pass(Draft& draft, const std::string& pattern) {
    const bool is_prefix = pattern.ends_with('*');
    const std::string name = pattern.substr(0, pattern.size() - (is_prefix ? 1 : 0));
    for (const auto& [variable, value] : draft.host.environment) {
        if (is_prefix ? variable.starts_with(name) : variable == name) {
            draft.plan.environment[variable] = value;
        }
    }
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
    for (const auto& [name, value] : draft.request().variables) {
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
