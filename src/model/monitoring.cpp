#include "model/monitoring.h"

namespace agtsbx {

Reason reason_for(KillSwitch kill_switch) {
    switch (kill_switch) {
    case KillSwitch::network_access_attempt: return Reason::network_access_attempt;
    case KillSwitch::privilege_escalation_attempt: return Reason::privilege_escalation_attempt;
    case KillSwitch::suspicious_syscalls: return Reason::suspicious_syscalls;
    case KillSwitch::fork_bomb_detection: return Reason::process_limit;
    case KillSwitch::excessive_memory_usage: return Reason::memory_limit;
    case KillSwitch::excessive_cpu_usage: break;
    }
    return Reason::cpu_time;
}

bool Monitoring::watches_connections() const {
    return network_attempts || kill_switches.contains(KillSwitch::network_access_attempt) ||
           patterns.contains(ThreatPattern::port_scanning) || patterns.contains(ThreatPattern::crypto_mining);
}

std::optional<KillSwitch> Monitoring::switch_for(const Denial& denial) const {
    const KillSwitch matching = denial.kind == DenialKind::network ? KillSwitch::network_access_attempt
                                : denial.sign == Sign::privilege_call
                                    ? KillSwitch::privilege_escalation_attempt
                                    : KillSwitch::suspicious_syscalls;
    const bool is_telling =
        denial.sign != Sign::name_lookup && (denial.kind == DenialKind::network || denial.sign != Sign::none);
    return is_telling && kill_switches.contains(matching) ? std::optional(matching) : std::nullopt;
}

Strings monitor_names(const Monitoring& monitoring) {
    Strings names = {monitoring.execs ? "syscall_monitoring" : "",
                     monitoring.files ? "file_access_monitoring" : "",
                     monitoring.network_attempts ? "network_attempt_detection" : "",
                     monitoring.privilege_calls ? "privilege_escalation_detection" : "",
                     monitoring.anomalies ? "detect_anomalies" : ""};
    std::erase(names, "");
    std::ranges::transform(monitoring.patterns, std::back_inserter(names), word_for<ThreatPattern>);
    return names;
}

Strings kill_switch_names(const Monitoring& monitoring) {
    Strings names;
    for (const auto& [kill_switch, origin] : monitoring.kill_switches) {
        names.push_back(word_for(kill_switch));
    }
    return names;
}

} // namespace agtsbx
