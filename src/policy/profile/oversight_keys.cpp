#include "base/units.h"
#include "policy/profile/key_table.h"

namespace agtsbx {
namespace {

Apply quota(Sourced<Limit> Quotas::*member, std::uint64_t (*parse_number)(std::string_view)) {
    return [=](const SettingChange& change) {
        change.profile.quotas.*member =
            change.setting.sourced(parse_allowance(change.setting.text(), parse_number));
    };
}

void set_cooldown(const SettingChange& change) {
    const std::string text = change.setting.text();
    change.profile.quotas.cooldown_ms =
        change.setting.sourced(parse_duration(text) == 0 ? Limit() : parse_allowance(text, parse_duration));
}

Apply monitor(bool Monitoring::*member) {
    return [=](const SettingChange& change) { change.profile.monitoring.*member = change.setting.flag(); };
}

/// Lists add to what is inherited, so it takes a word to start afresh.
bool is_none(const std::string& word) {
    return lowercase(trim(word)) == "none";
}

void add_patterns(const SettingChange& change) {
    std::set<ThreatPattern>& patterns = change.profile.monitoring.patterns;
    for (const std::string& word : change.setting.texts()) {
        if (is_none(word)) {
            patterns.clear();
        } else {
            patterns.insert(parse_enum<ThreatPattern>(word));
        }
    }
}

void add_kill_switches(const SettingChange& change) {
    std::map<KillSwitch, std::string>& switches = change.profile.monitoring.kill_switches;
    for (const std::string& word : change.setting.texts()) {
        if (is_none(word)) {
            switches.clear();
        } else {
            switches[parse_enum<KillSwitch>(word)] = change.setting.origin();
        }
    }
}

} // namespace

std::vector<ProfileKey> oversight_keys() {
    return {
        {"rate_limits.max_executions_per_hour", quota(&Quotas::runs_per_hour, parse_count)},
        {"rate_limits.max_executions_per_day", quota(&Quotas::runs_per_day, parse_count)},
        {"rate_limits.max_cpu_time_per_hour", quota(&Quotas::cpu_ms_per_hour, parse_duration)},
        {"rate_limits.cooldown_period", set_cooldown},
        {"monitoring.syscall_monitoring", monitor(&Monitoring::execs)},
        {"monitoring.file_access_monitoring", monitor(&Monitoring::files)},
        {"monitoring.network_attempt_detection", monitor(&Monitoring::network_attempts)},
        {"monitoring.privilege_escalation_detection", monitor(&Monitoring::privilege_calls)},
        {"monitoring.detect_anomalies", monitor(&Monitoring::anomalies)},
        {"monitoring.pattern_matching", add_patterns},
        {"kill_switches", add_kill_switches},
    };
}

} // namespace agtsbx
