#pragma once

#include "model/commands.h"
#include "model/limits.h"
#include "model/monitoring.h"
#include "model/network.h"
#include "model/trust.h"

#include <map>

namespace agtsbx {

enum class WorkspaceMode { none, read_only, scratch, read_write };
template <>
inline constexpr std::string_view enum_words<WorkspaceMode> = "none ro scratch rw";

/// `standard` is `strict` plus the calls that debuggers and sanitisers need.
enum class SyscallSet { standard, strict };
template <>
inline constexpr std::string_view enum_words<SyscallSet> = "default strict";

enum class Language { python, node, bash, go, rust };
template <>
inline constexpr std::string_view enum_words<Language> = "python node bash go rust";

struct LanguageRules {
    Sourced<bool> enabled{true, ""};
    Strings blocked_modules;
    std::optional<Strings> allowed_modules; ///< If given, even empty, every other module is blocked.
    std::string image = {};                 ///< For the back ends that run one; or empty.
    bool restricted = false;                ///< Node: no eval. Bash: a restricted shell.

    [[nodiscard]] bool blocks_modules() const { return !blocked_modules.empty() || allowed_modules; }
};

struct User {
    unsigned uid = 0;
    unsigned gid = 0;
};

/// A host path that a profile or an option puts into the sandbox.
struct NamedPath {
    std::string source;
    std::string destination; ///< Empty: at the same path.
    bool writable = false;
    std::string origin;
};

/// What one agent may use at a profile's level.
struct Quotas {
    Sourced<Limit> runs_per_hour;
    Sourced<Limit> runs_per_day;
    Sourced<Limit> cpu_ms_per_hour;
    Sourced<Limit> cooldown_ms;
};

/// A key that is understood and changes nothing.
struct InertKey {
    std::string key;
    std::string origin;
    std::string reason;
};

/// In order: one that starts with "!" spares what earlier ones matched.
using HiddenPatterns = std::vector<Sourced<std::string>>;

/// What ends when memory or processes run out: the greediest process and its children, or everything.
enum class OnLimit { process, sandbox };
template <>
inline constexpr std::string_view enum_words<OnLimit> = "process sandbox";

/// The flags, words and lists of a profile that need no code but their rows in policy/options/table.cpp.
struct SimpleRules {
    Sourced<SyscallSet> syscalls{SyscallSet::strict, ""};
    Sourced<OnLimit> on_limit{OnLimit::sandbox, ""};
    Sourced<bool> custom_variables{true, ""};
    std::vector<Sourced<std::string>> fixed_variables;
};

/// The rest of a profile. Code in policy/profile/ reads each member, and policy/rules/intersection.cpp says
/// how two values of it combine.
struct SpecialRules {
    std::string name;
    std::string description;
    Strings files; ///< Where it was read from, the base first.
    RiskLevel level = RiskLevel::medium;
    Sourced<Ring> ring{Ring::confined, ""};
    Limits limits;
    Sourced<User> user;
    Sourced<bool> apparmor{true, ""};
    bool record_output = false;
    Quotas quotas;
    Monitoring monitoring;
    bool alert_on_violations = false;

    Sourced<NetworkMode> network;
    NetworkRules network_rules;
    std::vector<Port> published_ports;
    Sourced<bool> loopback{true, ""};

    Sourced<WorkspaceMode> workspace;
    std::vector<NamedPath> paths;
    HiddenPatterns hidden_patterns;
    /// Those of the ceilings. They stay apart, so that no list's "!" spares what another hides.
    std::vector<HiddenPatterns> other_hidden_patterns;
    std::vector<Sourced<std::string>> blocked_paths;
    Sourced<std::optional<Strings>> mountable_folders;
    bool full_etc = false;
    bool all_path_folders = false;
    bool noexec_temp = false;

    CommandRules denied_commands;
    Strings allowed_commands; ///< Names whose denial was lifted.
    std::optional<Strings> only_commands;
    Strings only_paths; ///< Further programs, and folders of them, by their paths inside.
    std::string only_origin;
    std::string only_fixed_by; ///< The configuration key that no option can widen that list past; or empty.
    Strings shell_tools;
    Sourced<bool> compilation{true, ""};
    std::map<Language, LanguageRules> languages;

    Strings passed_variables;
    std::map<std::string, std::string> set_variables;

    std::vector<InertKey> inert_keys;
};

/// How risky a job is: a profile file merged with all that it extends.
struct Profile : SimpleRules, SpecialRules {};

/// Also by a usual other name, such as python3.
[[nodiscard]] Language parse_language(std::string_view text);
/// A variable's name; with `wildcard`, also a prefix followed by "*".
[[nodiscard]] std::string parse_variable_name(std::string_view text, bool wildcard);
[[nodiscard]] std::string parse_module_name(std::string_view text);
[[nodiscard]] std::string parse_image_name(std::string_view text);
/// Lets code import a module although the rules block it or do not list it.
void allow_module(LanguageRules& rules, const std::string& name);

} // namespace agtsbx
