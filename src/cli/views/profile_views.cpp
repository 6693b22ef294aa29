#include "cli/views/profile_views.h"

#include "base/paths.h"
#include "report/page.h"
#include "report/policy_json.h"

namespace agtsbx {
namespace {

Strings values_of(const std::vector<Sourced<std::string>>& items) {
    Strings values;
    std::ranges::transform(items, std::back_inserter(values), &Sourced<std::string>::value);
    return values;
}

Strings paths_of(const Profile& profile, bool writable) {
    Strings paths;
    for (const NamedPath& path : profile.paths) {
        if (path.writable == writable) {
            paths.push_back(path.source);
        }
    }
    return paths;
}

Strings set_variable_names(const Profile& profile) {
    Strings names;
    for (const auto& [name, value] : profile.set_variables) {
        names.push_back(name);
    }
    return names;
}

} // namespace

Json profile_json(const Profile& profile) {
    Json object = {{"name", profile.name},
                   {"description", profile.description},
                   {"files", profile.files},
                   {"risk_level", word_for(profile.level)},
                   {"ring", number_of(profile.ring.value)},
                   {"user", fmt::format("{}:{}", profile.user.value.uid, profile.user.value.gid)},
                   {"seccomp", word_for(profile.syscalls.value)},
                   {"workspace_mode", word_for(profile.workspace.value)},
                   {"read_only", paths_of(profile, false)},
                   {"writable_paths", paths_of(profile, true)},
                   {"hide", values_of(profile.hidden_patterns)},
                   {"blocked_paths", values_of(profile.blocked_paths)},
                   {"only_commands", or_null(profile.only_commands)},
                   {"only_paths", profile.only_paths},
                   {"shell_tools", profile.shell_tools},
                   {"passed_variables", profile.passed_variables},
                   {"set_variables", set_variable_names(profile)},
                   {"languages", Json::object()},
                   {"no_effect", Json::array()}};
    object["network"] = network_json(profile, profile.loopback.value);
    add_limits_and_commands(object, profile.limits, profile.denied_commands);
    add_oversight(object, profile);
    for (const auto& [language, rules] : profile.languages) {
        object["languages"][word_for(language)] = {{"enabled", rules.enabled.value},
                                                   {"blocked_modules", rules.blocked_modules},
                                                   {"allowed_modules", or_null(rules.allowed_modules)}};
    }
    for (const InertKey& inert : profile.inert_keys) {
        object["no_effect"].push_back(
            {{"key", inert.key}, {"origin", inert.origin}, {"reason", inert.reason}});
    }
    return object;
}

std::string profile_page(const Profile& profile) {
    Page page;
    page.heading(profile.name + (profile.description.empty() ? "" : ": " + profile.description));
    page.list("read from", profile.files);
    page.row("risk level", word_for(profile.level));
    page.row("ring, if no score", std::to_string(number_of(profile.ring.value)), profile.ring.origin);
    page.row("user", fmt::format("{}:{}", profile.user.value.uid, profile.user.value.gid),
             profile.user.origin);
    page.row("seccomp", word_for(profile.syscalls.value), profile.syscalls.origin);

    page.row("output", profile.record_output ? "recorded in the summary" : "not recorded");
    page.list("passes", profile.passed_variables);
    page.list("sets", set_variable_names(profile));
    page.limits(profile.limits);
    page.oversight(profile);
    page.network(profile, profile.loopback.value);
    page.heading("Files");
    page.row("workspace", word_for(profile.workspace.value), profile.workspace.origin);
    page.row("host's /etc", profile.full_etc ? "read-only" : "only what runtimes need");
    page.row("temporary space", profile.noexec_temp ? "noexec" : "executable");
    page.list("read-only", paths_of(profile, false));
    page.list("writable", paths_of(profile, true));
    page.list("hidden", values_of(profile.hidden_patterns));
    page.list("blocked", values_of(profile.blocked_paths));
    page.heading("Programs and modules");
    page.denied_commands(profile.denied_commands);
    page.list("only", profile.only_commands.value_or(Strings()));
    page.list("only, by path", profile.only_paths);
    page.list("ring 3's tools", profile.shell_tools);
    for (const auto& [language, rules] : profile.languages) {
        page.list(word_for(language) + " blocks",
                  rules.enabled.value ? rules.blocked_modules : Strings{"all code"});
        page.list(word_for(language) + " allows", rules.allowed_modules.value_or(Strings()));
    }
    return page.text();
}

std::string check_page(const Profile& profile) {
    Page page;
    page.heading(fmt::format("{} is valid: {} risk", profile.files.back(), word_for(profile.level)));
    if (!profile.inert_keys.empty()) {
        page.heading("These keys have no effect:");
    }
    for (const InertKey& inert : profile.inert_keys) {
        const std::string place =
            inert.origin.starts_with('/') ? name_of(inert.origin) : "built-in " + inert.origin;
        page.line(fmt::format("{} ({}): {}", inert.key, place, inert.reason));
    }
    return page.text();
}

} // namespace agtsbx
