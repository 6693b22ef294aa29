#pragma once

#include "model/denial.h"
#include "model/sourced.h"

#include <map>
#include <set>

namespace agtsbx {

enum class KillSwitch {
    network_access_attempt,
    privilege_escalation_attempt,
    suspicious_syscalls,
    fork_bomb_detection,
    excessive_memory_usage,
    excessive_cpu_usage
};
template <>
inline constexpr std::string_view enum_words<KillSwitch> =
    "network_access_attempt privilege_escalation_attempt suspicious_syscalls fork_bomb_detection "
    "excessive_memory_usage excessive_cpu_usage";

/// What a run that the switch ends is reported with. A limit ends a run with or without its switch.
[[nodiscard]] Reason reason_for(KillSwitch kill_switch);

enum class ThreatPattern { crypto_mining, port_scanning, data_exfiltration, reverse_shells };
template <>
inline constexpr std::string_view enum_words<ThreatPattern> =
    "crypto_mining port_scanning data_exfiltration reverse_shells";

/// What a profile asks to be watched for.
struct Monitoring {
    bool execs = false;
    bool files = false;
    bool network_attempts = false;
    bool privilege_calls = false;
    bool anomalies = false;
    std::set<ThreatPattern> patterns;
    std::map<KillSwitch, std::string> kill_switches; ///< Each with its origin.

    [[nodiscard]] bool records_execs() const { return execs || !patterns.empty(); }
    [[nodiscard]] bool watches_connections() const;
    /// The kill switch that a denial sets off, if that one is on.
    [[nodiscard]] std::optional<KillSwitch> switch_for(const Denial& denial) const;
};

// Those that are on, as profiles spell them.
[[nodiscard]] Strings monitor_names(const Monitoring& monitoring);
[[nodiscard]] Strings kill_switch_names(const Monitoring& monitoring);

} // namespace agtsbx
