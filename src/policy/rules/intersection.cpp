// Each struct is taken apart by a structured binding, which has to name every member. So a new member
// does not compile until this file says how two values of it combine. Limits and SimpleRules
// are combined by their rows instead.

#include "policy/rules/intersection.h"

#include "base/paths.h"
#include "os/resolve.h"
#include "policy/options/table.h"

#include <set>

namespace agtsbx {
namespace {

void keep_lower(Sourced<Limit>& limit, const Sourced<Limit>& other) {
    if (stricter(limit.value, other.value) != limit.value) {
        limit = other;
    }
}

/// For values whose order runs from the least that is allowed to the most.
template <typename Value>
void keep_least(Sourced<Value>& value, const Sourced<Value>& other) {
    if (other.value < value.value) {
        value = other;
    }
}

template <typename Value>
void keep_greatest(Sourced<Value>& value, const Sourced<Value>& other) {
    if (other.value > value.value) {
        value = other;
    }
}

template <typename Value>
void keep_common(std::vector<Value>& values, const std::vector<Value>& others) {
    const std::set<Value> wanted(others.begin(), others.end());
    std::erase_if(values, [&](const Value& value) { return !wanted.contains(value); });
}

void add_missing(Strings& values, const Strings& others) {
    const std::set<std::string> known(values.begin(), values.end());
    std::ranges::copy_if(others, std::back_inserter(values),
                         [&](const std::string& other) { return !known.contains(other); });
}

/// For lists whose items may stand for many things: keeps each item that one of the other list includes.
template <typename Includes>
void keep_included(Strings& items, const Strings& others, const Includes& includes) {
    const auto included = [&](Strings inner, const Strings& outer) {
        std::erase_if(inner, [&](const std::string& part) {
            return std::ranges::none_of(outer,
                                        [&](const std::string& whole) { return includes(whole, part); });
        });
        return inner;
    };
    const Strings from_others = included(others, items);
    items = included(items, others);
    add_missing(items, from_others);
}

/// The same, where a missing list allows everything.
template <typename Includes>
void keep_included(std::optional<Strings>& items, const std::optional<Strings>& others,
                   const Includes& includes) {
    if (items && others) {
        keep_included(*items, *others, includes);
    } else if (others) {
        items = others;
    }
}

/// Also once links are followed, since a link in a folder may lead out of it.
bool folder_includes(const std::string& folder, const std::string& path) {
    return is_within(normalise(path), normalise(folder)) &&
           is_within(resolve(path).path, resolve(folder).path);
}

bool pattern_includes(const std::string& pattern, const std::string& variable) {
    return pattern.ends_with('*')
               ? variable.starts_with(std::string_view(pattern).substr(0, pattern.size() - 1))
               : pattern == variable;
}

void intersect_limits(Limits& limits, const Limits& other) {
    for (const LimitKind& kind : limit_kinds()) {
        keep_lower(limits.*kind.member, other.*kind.member);
    }
}

/// It starts from the ceiling's, so that a member that lacks a row cannot allow more than that.
void intersect_simple_rules(SimpleRules& rules, const SimpleRules& ceiling) {
    SimpleRules both = ceiling;
    for (const OptionRow& row : option_table()) {
        if (const std::optional<SimpleRule>& rule = row.rule) {
            rule->set(both, rule->stricter_of(rule->get(rules), rule->get(ceiling)));
        }
    }
    rules = std::move(both);
}

void intersect_quotas(Quotas& quotas, const Quotas& other) {
    auto& [runs_per_hour, runs_per_day, cpu_ms_per_hour, cooldown_ms] = quotas;
    keep_lower(runs_per_hour, other.runs_per_hour);
    keep_lower(runs_per_day, other.runs_per_day);
    keep_lower(cpu_ms_per_hour, other.cpu_ms_per_hour);
    keep_greatest(cooldown_ms, other.cooldown_ms);
}

void unite_monitoring(Monitoring& monitoring, const Monitoring& other) {
    auto& [execs, files, network_attempts, privilege_calls, anomalies, patterns, kill_switches] = monitoring;
    execs = execs || other.execs;
    files = files || other.files;
    network_attempts = network_attempts || other.network_attempts;
    privilege_calls = privilege_calls || other.privilege_calls;
    anomalies = anomalies || other.anomalies;
    patterns.insert(other.patterns.begin(), other.patterns.end());
    kill_switches.insert(other.kill_switches.begin(), other.kill_switches.end());
}

void intersect_languages(std::map<Language, LanguageRules>& languages,
                         std::map<Language, LanguageRules> others) {
    for (const auto& [language, rules] : languages) {
        others.try_emplace(language);
    }
    for (const auto& [language, other] : others) {
        auto& [enabled, blocked_modules, allowed_modules, image, restricted] = languages[language];
        const char separator = language == Language::node ? '/' : '.';
        keep_least(enabled, other.enabled);
        add_missing(blocked_modules, other.blocked_modules);
        keep_included(allowed_modules, other.allowed_modules,
                      [&](const std::string& package, const std::string& module) {
                          return module == package || module.starts_with(package + separator);
                      });
        image = other.image; // Another image holds other files and programs.
        restricted = restricted || other.restricted;
    }
}

/// A value may be a secret, so both have to set the variable, and the ceiling's value is used. PATH is
/// kept in any case, because it decides which of the host's folders are shown.
void intersect_variables(std::map<std::string, std::string>& variables,
                         std::map<std::string, std::string> others) {
    std::erase_if(
        others, [&](const auto& entry) { return entry.first != "PATH" && !variables.contains(entry.first); });
    variables = std::move(others);
}

enum class PathAccess { none, read, write };

/// What a policy gives each host path that it mounts, by the path without links.
class MountTable {
public:
    explicit MountTable(const Policy& policy) {
        const CallerFolders& caller = policy.agent_trust.caller;
        for (const NamedPath& path : policy.rules().paths) {
            add(resolve(path.source).path, path.writable);
        }
        for (const NamedPath& path : policy.request.paths) {
            if (path.destination.empty()) {
                add(resolve(join_path(caller.current, expand_tilde(path.source, caller.home))).path,
                    path.writable);
            }
        }
        if (const WorkspaceMode mode = policy.rules().workspace.value;
            caller.workspace && mode != WorkspaceMode::none) {
            // A path that is named too is mounted over the workspace.
            mounts_.emplace(*caller.workspace,
                            mode == WorkspaceMode::read_write ? PathAccess::write : PathAccess::read);
        }
    }

    /// The innermost mount decides.
    [[nodiscard]] PathAccess access_to(std::string path) const {
        while (!mounts_.contains(path) && path != "/") {
            path = parent_of(path);
        }
        return mounts_.contains(path) ? mounts_.at(path) : PathAccess::none;
    }

private:
    void add(const std::string& path, bool writable) {
        mounts_[path] = writable ? PathAccess::write : PathAccess::read;
    }

    std::map<std::string, PathAccess> mounts_;
};

/// A read-only path inside a writable one takes something away, so neither list is simply cut down.
std::vector<NamedPath> common_paths(const Policy& policy, const Policy& ceiling) {
    std::vector<NamedPath> candidates = policy.rules().paths;
    append(candidates, ceiling.rules().paths);
    if (candidates.empty()) {
        return {};
    }
    const MountTable own(policy);
    const MountTable other(ceiling);
    std::vector<NamedPath> paths;
    for (NamedPath& path : candidates) {
        const std::string source = resolve(path.source).path;
        const PathAccess access = std::min(own.access_to(source), other.access_to(source));
        if (access != PathAccess::none) {
            path.writable = access == PathAccess::write;
            paths.push_back(std::move(path));
        }
    }
    return paths;
}

void intersect_network(Sourced<NetworkMode>& mode, NetworkRules& rules, std::vector<Port>& published,
                       const Profile& other) {
    if (mode.value == NetworkMode::host) {
        rules = other.network_rules;
        published = other.published_ports;
    } else if (other.network.value != NetworkMode::host) {
        rules = common_rules(rules, other.network_rules);
        keep_common(published, other.published_ports);
    }
    keep_least(mode, other.network);
}

} // namespace

void intersect(Policy& policy, const Policy& ceiling) {
    const Profile& other = ceiling.rules();
    // The name, description, level, user and inert keys allow nothing. The ring is chosen before this.
    auto& [name, description, files, level, ring, limits, user, apparmor, record_output, quotas, monitoring,
           alert_on_violations, network, network_rules, published_ports, loopback, workspace, paths,
           hidden_patterns, other_hidden_patterns, blocked_paths, mountable_folders, full_etc,
           all_path_folders, noexec_temp, denied_commands, allowed_commands, only_commands, only_paths,
           only_origin, only_fixed_by, shell_tools, compilation, languages, passed_variables, set_variables,
           inert_keys] = static_cast<SpecialRules&>(policy.agent_trust.profile);

    add_missing(files, other.files); // So that the run cannot rewrite the ceiling's.
    intersect_limits(limits, other.limits);
    intersect_simple_rules(policy.agent_trust.profile, other);
    keep_greatest(apparmor, other.apparmor);
    record_output = record_output || other.record_output;
    intersect_quotas(quotas, other.quotas);
    unite_monitoring(monitoring, other.monitoring);
    alert_on_violations = alert_on_violations || other.alert_on_violations;

    intersect_network(network, network_rules, published_ports, other);
    keep_least(loopback, other.loopback);

    paths = common_paths(policy, ceiling);
    policy.narrow_workspace(other.workspace);
    if (!std::ranges::equal(hidden_patterns, other.hidden_patterns, {}, &Sourced<std::string>::value,
                            &Sourced<std::string>::value)) {
        other_hidden_patterns.push_back(other.hidden_patterns);
    }
    append(blocked_paths, other.blocked_paths);
    mountable_folders.origin =
        mountable_folders.value ? mountable_folders.origin : other.mountable_folders.origin;
    keep_included(mountable_folders.value, other.mountable_folders.value, folder_includes);
    full_etc = full_etc && other.full_etc;
    all_path_folders = all_path_folders && other.all_path_folders;
    noexec_temp = noexec_temp || other.noexec_temp;

    for (const CommandRule& rule : other.denied_commands) {
        add_rule(denied_commands, rule);
    }
    keep_common(allowed_commands, other.allowed_commands);
    if (only_commands && other.only_commands) {
        keep_common(*only_commands, *other.only_commands);
        keep_included(only_paths, other.only_paths, folder_includes);
    } else if (other.only_commands) {
        only_commands = other.only_commands;
        only_paths = other.only_paths;
        only_origin = other.only_origin;
    }
    only_fixed_by = only_fixed_by.empty() ? other.only_fixed_by : only_fixed_by;
    keep_common(shell_tools, other.shell_tools);
    keep_least(compilation, other.compilation);
    intersect_languages(languages, other.languages);

    keep_included(passed_variables, other.passed_variables, pattern_includes);
    intersect_variables(set_variables, other.set_variables);
}

} // namespace agtsbx
