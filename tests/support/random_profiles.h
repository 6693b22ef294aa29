#pragma once

// Values for every key of a profile, from which tests draw random profiles.

#include "policy/options/table.h"
#include "policy/profile/keys.h"

#include <fmt/core.h>

namespace agtsbx::test {

/// Each key with values in YAML. Paths are relative to a folder beside "work" and "data".
inline std::map<std::string, Strings> profile_samples() {
    std::map<std::string, Strings> samples;
    const auto add = [&](std::string_view keys, const Strings& values) {
        for (const std::string& key : split(keys)) {
            samples[key] = values;
        }
    };
    add("network.disable_loopback filesystem.noexec_tmp "
        "execution.allow_compilation execution.allow_package_install logging.record_all_output "
        "logging.alert_on_violations monitoring.syscall_monitoring monitoring.file_access_monitoring "
        "monitoring.network_attempt_detection monitoring.privilege_escalation_detection "
        "monitoring.detect_anomalies languages.python.interpreter_only languages.node.interpreter_only "
        "languages.node.restricted languages.bash.restricted_mode",
        {"true", "false"});
    add("resources.memory resources.storage filesystem.temp_size execution.max_file_size",
        {"8m", "200m", "2g", "unlimited"});
    add("resources.cpu resources.timeout resources.pids execution.max_processes execution.max_open_files "
        "execution.max_file_descriptors rate_limits.max_executions_per_hour "
        "rate_limits.max_executions_per_day "
        "rate_limits.max_cpu_time_per_hour",
        {"5", "90", "2000", "unlimited"});
    add("rate_limits.cooldown_period", {"0", "5", "90"});
    add("ring", {"1", "2", "2", "3"});
    add("network.mode", {"none", "allowlist", "host", "bridge"});
    add("network.allow",
        {"['*']", "[a.test]", "['*.a.test', 'b.test:22']", "['x.a.test:443', 10.0.0.0/8]",
         "[10.1.2.3, 203.0.113.1]", "[169.254.0.0/16]", "[169.254.1.1]", "['*:8080', a.test]"});
    add("network.ports", {"[8001]", "[8001, 8002]"});
    add("filesystem.read_only filesystem.writable_paths filesystem.allowed_mounts filesystem.blocked_paths",
        {"[../data]", "[../data/sub]", "[../work/sub]", "[../data/out-link]",
         "[../other, ../data/sub/file]"});
    add("filesystem.workspace", {"none", "ro", "scratch", "rw"});
    add("filesystem.hide", {"[file]", "['**/file', '!sub/file']", "[sub]", "[../data/file]", "['.env*']",
                            "['!file']", "['~/../data/sub']", "[]"});
    add("filesystem.host_etc", {"minimal", "full"});
    add("filesystem.path_folders", {"toolchains", "all"});
    add("security.apparmor", {"default", "unconfined"});
    add("environment.pass", {"[A_1]", "['A_*']", "['A*', B]"});
    add("environment.default_env", {"{C: one}", "{C: two, D: three}", "{PATH: /usr/bin}"});
    add("environment.restricted_env", {"[A_1]", "[B]"});
    add("execution.shell_access", {"none", "full"});
    add("commands.allow commands.shell_tools", {"[curl]", "[az, git]"});
    add("commands.deny languages.bash.blocked_commands languages.bash.restricted_commands",
        {"[git push]", "[cat, git]", "[]"});
    add("commands.only", {"['true', cat]", "['true', git, curl]"});
    add("commands.only_paths", {"[/tmp]", "[/usr/bin]", "[/usr/bin/cat]"});
    add("monitoring.pattern_matching", {"[none]", "[crypto_mining]", "[port_scanning]"});
    add("kill_switches", {"[none]", "[suspicious_syscalls]", "[fork_bomb_detection]"});
    for (const std::string& language : split(enum_words<Language>)) {
        add(fmt::format("languages.{}.enabled", language), {"true", "false"});
        add(fmt::format("languages.{}.image", language), {"one", "two"});
    }
    for (const char* language : {"python", "node"}) {
        add(fmt::format("languages.{0}.allowed_modules languages.{0}.blocked_modules "
                        "languages.{0}.unblocked_modules",
                        language),
            {"[os]", "[os.path, fs/promises]", "[json, fs]"});
    }
    // A flag, a word or a limit of the tables need not be listed above.
    for (const OptionRow& row : option_table()) {
        if (row.rule && !row.rule->words.empty()) {
            samples.try_emplace(std::string(row.rule->key), split(row.rule->words));
        }
    }
    for (const LimitKind& kind : limit_kinds()) {
        for (const std::string& key : split(kind.keys)) {
            samples.try_emplace(
                key, Strings{format_limit(kind, kind.least), format_limit(kind, kind.most), "unlimited"});
        }
    }
    return samples;
}

/// The keys by which two profiles cannot differ in what they allow.
constexpr std::string_view keys_that_allow_nothing =
    "extends name description risk_level security.user security.capabilities.add security.capabilities.drop "
    "security.no_new_privileges security.drop_all_caps security.disable_setuid security.read_only_code "
    "security.mask_proc filesystem.readonly_root execution.disable_fork_bomb logging.enabled logging.metrics "
    "logging.audit_syscalls logging.level logging.output network.dns";

/// Keys with dots, as nested mappings.
inline std::string yaml_of(const std::map<std::string, std::string>& settings) {
    std::string text;
    Strings open;
    for (const auto& [key, value] : settings) {
        const Strings parts = split(key, ".");
        const auto shared = static_cast<std::size_t>(std::ranges::mismatch(parts, open).in1 - parts.begin());
        for (std::size_t depth = shared; depth < parts.size(); ++depth) {
            text += fmt::format("{:{}}{}: {}\n", "", 2 * depth, parts[depth],
                                depth + 1 == parts.size() ? value : "");
        }
        open = parts;
    }
    return text;
}

} // namespace agtsbx::test
