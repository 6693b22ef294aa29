#include "policy/profile/keys.h"

#include "base/paths.h"
#include "policy/options/table.h"
#include "policy/profile/key_table.h"

#include <functional>
#include <tuple>

namespace agtsbx {
namespace {

constexpr std::string_view compilers =
    "cc,c++,gcc,g++,cpp,clang,clang++,tcc,gfortran,as,ld,rustc,cargo,go,gccgo,javac";
constexpr std::string_view package_installers =
    "apt,apt-get,dpkg,dnf,yum,apk,pip install,pip3 install,python -m pip install,python3 -m pip install,"
    "npm install,npm i,npm ci,yarn add,yarn install,pnpm add,pnpm install,gem install,cargo install,go "
    "install";

/// A protection that every run has. A profile may say so, and may not ask for less.
void always_on(const SettingChange& change) {
    if (!change.setting.flag()) {
        throw InputError("this protection cannot be turned off");
    }
}

/// As always_on, where "false" asks for nothing that a command could miss.
Apply on_regardless(std::string_view reason) {
    return [=](const SettingChange& change) {
        if (!change.setting.flag()) {
            note_inert(change, reason);
        }
    };
}

Apply flag(bool Profile::*member) {
    return [=](const SettingChange& change) { change.profile.*member = change.setting.flag(); };
}

Apply either(bool Profile::*member, std::string_view off_and_on) {
    return [=](const SettingChange& change) {
        change.profile.*member = parse_choice(change.setting.text(), off_and_on) == 1;
    };
}

void set_workspace_mode(const SettingChange& change) {
    change.profile.workspace = change.setting.sourced(parse_enum<WorkspaceMode>(change.setting.text()));
}

void deny_all(const SettingChange& change, const Strings& rules) {
    for (const std::string& text : rules) {
        add_rule(change.profile.denied_commands,
                 parse_command_rule(text, change.setting.key(), change.setting.origin()));
    }
}

/// A switch that stands for a group of denied commands.
void permit_group(const SettingChange& change, bool permitted, const Strings& rules) {
    std::erase_if(change.profile.denied_commands,
                  [&](const CommandRule& rule) { return rule.key == change.setting.key(); });
    if (!permitted) {
        deny_all(change, rules);
    }
}

void deny_commands(const SettingChange& change) {
    deny_all(change, change.setting.texts());
}

void allow_commands(const SettingChange& change) {
    for (const std::string& text : change.setting.texts()) {
        const CommandRule allowed = parse_command_rule(text, "", "");
        lift_rule(change.profile.denied_commands, allowed);
        add_once(change.profile.allowed_commands, allowed.name);
    }
}

void set_shell_access(const SettingChange& change) {
    const std::size_t access = parse_choice(change.setting.text(), "none false limited full true");
    permit_group(change, access >= 2, shell_names());
    if (access == 2) {
        note_inert(change, "a shell is bound by the same rules as any other program; 'none' denies shells");
    }
}

void set_user(const SettingChange& change) {
    const Strings ids = split(change.setting.text(), ":");
    constexpr std::uint64_t highest_id = 0x7fffffff;
    const std::uint64_t uid = ids.empty() ? 0 : to_unsigned(ids.front()).value_or(0);
    const std::uint64_t gid = ids.empty() ? 0 : to_unsigned(ids.back()).value_or(0);
    if (ids.size() > 2 || std::min(uid, gid) == 0 || std::max(uid, gid) > highest_id) {
        throw InputError("{} is not UID:GID, in numbers other than root's 0", quote(change.setting.text()));
    }
    change.profile.user =
        change.setting.sourced(User{static_cast<unsigned>(uid), static_cast<unsigned>(gid)});
}

void set_apparmor(const SettingChange& change) {
    change.profile.apparmor =
        change.setting.sourced(parse_choice(change.setting.text(), "unconfined default confined") > 0);
}

void refuse_capabilities(const SettingChange& change) {
    if (!change.setting.texts().empty()) {
        throw InputError("a sandbox is never given a capability");
    }
}

void add_paths(const SettingChange& change, bool writable) {
    for (const std::string& path : change.setting.texts()) {
        // Profiles written for containers name the two places that every sandbox has.
        if (writable && path == "/workspace") {
            change.profile.workspace = change.setting.sourced(WorkspaceMode::read_write);
        } else if (!writable || path != "/tmp") {
            change.profile.paths.push_back(
                {change.setting.host_path(path, change.home), "", writable, change.setting.origin()});
        }
    }
}

void add_hidden(const SettingChange& change) {
    for (const std::string& pattern : change.setting.texts()) {
        change.profile.hidden_patterns.push_back(change.setting.sourced(pattern));
    }
}

void add_blocked(const SettingChange& change) {
    for (const std::string& path : change.setting.texts()) {
        change.profile.blocked_paths.push_back(
            change.setting.sourced(change.setting.host_path(path, change.home)));
    }
}

void add_mountable(const SettingChange& change) {
    Strings folders = change.profile.mountable_folders.value.value_or(Strings());
    for (const std::string& path : change.setting.texts()) {
        folders.push_back(change.setting.host_path(path, change.home));
    }
    change.profile.mountable_folders = change.setting.sourced(std::optional(folders));
}

void allow_hosts(const SettingChange& change) {
    NetworkRules rules;
    for (const std::string& text : change.setting.texts()) {
        rules.push_back(parse_network_rule(text, change.setting.origin()));
    }
    replace_wildcard(change.profile.network_rules, rules);
    change.profile.network = change.setting.sourced(NetworkMode::allowlist);
}

void set_network_mode(const SettingChange& change) {
    Profile& profile = change.profile;
    const std::string file = change.setting.origin().substr(0, change.setting.origin().rfind(':') + 1);
    const bool lists_hosts = profile.network.origin.starts_with(file); // network.allow has had its turn.
    // Docker's word for a network that reaches out.
    const bool is_bridge = lowercase(trim(change.setting.text())) == "bridge";
    const NetworkMode mode =
        is_bridge ? NetworkMode::allowlist : parse_enum<NetworkMode>(change.setting.text());
    if (lists_hosts && mode != NetworkMode::allowlist && !profile.network_rules.empty()) {
        throw InputError("'{}' leaves network.allow without effect; remove one of them", word_for(mode));
    }
    if (mode != NetworkMode::allowlist) {
        profile.network_rules.clear();
    } else if (is_bridge && !lists_hosts && profile.network_rules.empty()) {
        profile.network_rules = {parse_network_rule("*", change.setting.origin())};
    }
    profile.network = change.setting.sourced(mode);
}

void publish_ports(const SettingChange& change) {
    add_names(change.profile.published_ports, change.setting, parse_port);
}

void add_only(const SettingChange& change) {
    Strings names = change.profile.only_commands.value_or(Strings());
    add_names(names, change.setting, parse_command_name);
    change.profile.only_commands = names;
    change.profile.only_origin = change.setting.origin();
}

void add_only_paths(const SettingChange& change) {
    Profile& profile = change.profile;
    profile.only_commands = profile.only_commands.value_or(Strings());
    add_names(profile.only_paths, change.setting,
              [&](const std::string& path) { return change.setting.host_path(path, change.home); });
}

void add_passed(const SettingChange& change) {
    add_names(change.profile.passed_variables, change.setting,
              [](const std::string& name) { return parse_variable_name(name, true); });
}

void set_variables(const SettingChange& change) {
    for (const auto& [name, value] : change.setting.pairs()) {
        change.profile.set_variables[parse_variable_name(name, false)] = value;
    }
}

/// Gives a key of the option table a place in the order. A key without one comes after all of these.
ProfileKey place_of(const char* name) {
    return {name, nullptr};
}

std::vector<ProfileKey> core_keys() {
    const Apply read_by_the_loader = [](const SettingChange& /*change*/) {};
    return {
        {"extends", read_by_the_loader},
        {"name", [](const SettingChange& c) { c.profile.name = c.setting.text(); }},
        {"description", [](const SettingChange& c) { c.profile.description = c.setting.text(); }},
        {"risk_level",
         [](const SettingChange& c) { c.profile.level = parse_enum<RiskLevel>(c.setting.text()); }},
        {"ring",
         [](const SettingChange& c) { c.profile.ring = c.setting.sourced(parse_ring(c.setting.text())); }},

        {"network.allow", allow_hosts},
        {"network.mode", set_network_mode},
        {"network.ports", publish_ports},
        {"network.disable_loopback",
         [](const SettingChange& c) { c.profile.loopback = c.setting.sourced(!c.setting.flag()); }},

        {"filesystem.writable_paths", [](const SettingChange& c) { add_paths(c, true); }},
        {"filesystem.read_only", [](const SettingChange& c) { add_paths(c, false); }},
        {"filesystem.workspace", set_workspace_mode},
        {"filesystem.hide", add_hidden},
        {"filesystem.blocked_paths", add_blocked},
        {"filesystem.allowed_mounts", add_mountable},
        {"filesystem.host_etc", either(&Profile::full_etc, "minimal full")},
        {"filesystem.path_folders", either(&Profile::all_path_folders, "toolchains all")},
        {"filesystem.noexec_tmp", flag(&Profile::noexec_temp)},
        {"filesystem.readonly_root", on_regardless("the root is always read-only")},

        {"security.user", set_user},
        place_of("security.seccomp"),
        {"security.apparmor", set_apparmor},
        {"security.capabilities.add", refuse_capabilities},
        {"security.capabilities.drop",
         [](const SettingChange& c) { std::ignore = c.setting.texts(); }}, // All are.
        {"security.no_new_privileges", always_on},
        {"security.drop_all_caps", always_on},
        {"security.disable_setuid", always_on},
        {"security.read_only_code", always_on},
        {"security.mask_proc", always_on},

        {"environment.pass", add_passed},
        {"environment.default_env", set_variables},
        place_of("environment.restricted_env"),
        place_of("environment.allow_custom_env"),

        {"execution.allow_compilation",
         [](const SettingChange& c) {
             c.profile.compilation = c.setting.sourced(c.setting.flag());
             permit_group(c, c.setting.flag(), split(compilers, ","));
         }},
        {"execution.allow_package_install",
         [](const SettingChange& c) { permit_group(c, c.setting.flag(), split(package_installers, ",")); }},
        {"execution.shell_access", set_shell_access},
        {"execution.disable_fork_bomb", on_regardless("execution.max_processes always holds")},

        // A file may allow one command out of a group above, and its own denials have the last word.
        {"commands.allow", allow_commands},
        {"commands.deny", deny_commands},
        {"commands.only", add_only},
        {"commands.only_paths", add_only_paths},
        {"commands.shell_tools",
         [](const SettingChange& c) { add_names(c.profile.shell_tools, c.setting, parse_command_name); }},
        {"languages.bash.blocked_commands", deny_commands},
        {"languages.bash.restricted_commands", deny_commands},

        {"logging.record_all_output", flag(&Profile::record_output)},
        {"logging.alert_on_violations", flag(&Profile::alert_on_violations)},
        {"logging.enabled", on_regardless("every run leaves a summary")},
        {"logging.metrics", on_regardless("usage is always recorded")},
        {"logging.audit_syscalls", on_regardless("refused system calls are always recorded")},
    };
}

std::vector<ProfileKey> inert_keys() {
    return {
        {"network.dns", inert(&Setting::text, "names are answered for exactly the hosts that are allowed")},

        {"logging.level", inert(&Setting::text, "the caller chooses it, with --log-level")},
        {"logging.output", inert(&Setting::text, "the caller chooses it, with --log-dir or $AGTSBX_LOG_DIR")},
    };
}

/// Where one file names a limit by two keys, the stricter wins.
void add_limit_keys(std::vector<ProfileKey>& keys, const LimitKind& kind) {
    for (const std::string& name : split(kind.keys)) {
        keys.push_back({name, [&kind](const SettingChange& change) {
                            const Limit value = parse_limit(kind, change.setting.text());
                            Sourced<Limit>& limit = change.profile.limits.*kind.member;
                            if (limit.origin.empty() || stricter(limit.value, value) != limit.value) {
                                limit = change.setting.sourced(value);
                            }
                        }});
    }
}

Strings texts_for(const SimpleRule& rule, const Setting& setting) {
    if (rule.type == SimpleRule::Type::flag) {
        return {setting.flag() ? "true" : "false"};
    }
    return rule.type == SimpleRule::Type::list ? setting.texts() : Strings{setting.text()};
}

void add_rule_key(std::vector<ProfileKey>& keys, const SimpleRule& rule) {
    const auto place =
        std::ranges::find_if(keys, [&](const ProfileKey& key) { return !key.apply && key.name == rule.key; });
    // By a name, because GCC 12 miscompiles a braced list that is assigned straight to such an expression.
    ProfileKey& key = place == keys.end() ? keys.emplace_back() : *place;
    key.name = rule.key;
    key.apply = [&rule](const SettingChange& change) {
        rule.apply(change.profile, rule.parse(texts_for(rule, change.setting)), change.setting.origin());
    };
}

const std::vector<ProfileKey>& all_keys() {
    static const std::vector<ProfileKey> table = [] {
        std::vector<ProfileKey> keys = core_keys();
        for (const OptionRow& row : option_table()) {
            if (row.rule) {
                add_rule_key(keys, *row.rule);
            }
        }
        for (const LimitKind& kind : limit_kinds()) {
            add_limit_keys(keys, kind);
        }
        for (const std::string& word : split(enum_words<Language>)) {
            append(keys, language_keys(parse_enum<Language>(word)));
        }
        append(keys, oversight_keys());
        append(keys, inert_keys());
        return keys;
    }();
    return table;
}

} // namespace

const Strings& profile_key_names() {
    static const Strings names = [] {
        Strings all;
        std::ranges::transform(all_keys(), std::back_inserter(all), &ProfileKey::name);
        return all;
    }();
    return names;
}

void apply_settings(Profile& profile, const std::vector<Setting>& settings, const std::string& home) {
    // This file's limits are gathered apart, so that they may be looser than the inherited ones.
    const Limits inherited = std::exchange(profile.limits, {});
    for (const Setting& setting : settings) {
        const ProfileKey& key = *std::ranges::find(all_keys(), setting.key(), &ProfileKey::name);
        std::erase_if(profile.inert_keys, [&](const InertKey& earlier) { return earlier.key == key.name; });
        at_place(setting.origin() + ": " + key.name, [&] { key.apply({profile, setting, home}); });
    }
    for (const LimitKind& kind : limit_kinds()) {
        if (Sourced<Limit>& limit = profile.limits.*kind.member; limit.origin.empty()) {
            limit = inherited.*kind.member;
        }
    }
}

} // namespace agtsbx
