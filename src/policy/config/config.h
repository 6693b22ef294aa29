#pragma once

#include "model/actions.h"
#include "model/code_scan.h"
#include "model/commands.h"
#include "model/limits.h"

#include <array>

namespace agtsbx {

struct TrustRules {
    Score initial{500};
    Score gain{50};
    Score loss{100};
    Score earn_ceiling{750};
    bool only_violations_fail = false;
    Thresholds thresholds;
};

/// What all agents together, and each in a ring, may use.
struct Caps {
    Limit concurrent = 50;
    Limit runs_per_hour = 1000;
    std::map<Ring, Limit> runs_per_minute = {
        {Ring::privileged, 1000}, {Ring::standard, 100}, {Ring::confined, 10}};
};

struct QuarantineRules {
    Limit violations = 3;
    std::int64_t window_ms = day_ms;
    std::int64_t grace_ms = 300 * second_ms;
};

struct ElevationRules {
    std::int64_t usual_ms = 300 * second_ms;
    std::int64_t longest_ms = hour_ms;
    Score ring_1_score{850};
    Score ring_2_score{500};
    Strings key_files; ///< The public keys whose attestations count.

    [[nodiscard]] Score score_for(Ring ring) const {
        return ring == Ring::privileged ? ring_1_score : ring_2_score;
    }
};

struct ApprovalRules {
    std::int64_t timeout_ms = 300 * second_ms;
    bool prompt = true;
    CommandRules commands;
    std::optional<Score> from_risk_weight;
    bool irreversible = false;
};

struct AlertRules {
    Strings command;
    std::int64_t command_timeout_ms = 10 * second_ms;
    Score failure_rate{500};
    Limit fewest_runs = 5; ///< For a failure rate to mean anything.
    Limit runs_per_hour = 100;
    Score share_of_limit{900};
    std::int64_t repeat_after_ms = hour_ms;
};

/// Where the monitors' heuristics draw their lines.
struct ThreatRules {
    Limit destinations = 10;
    Limit upload_bytes = 10U << 20U;
    Limit denials = 50;
};

/// What one ring or one agent is held to, whatever the options say.
struct Lists {
    std::string key; ///< Such as "rings.2".
    std::optional<Strings> allowed_actions = {};
    Strings denied_actions = {};
    std::optional<Strings> allowed_commands = {};
    CommandRules denied_commands = {};
};

/// What is not per job.
struct Config {
    std::string file; ///< Empty if all values are the defaults.
    TrustRules trust;
    Caps caps;
    QuarantineRules quarantine;
    ElevationRules elevation;
    ApprovalRules approvals;
    AlertRules alerts;
    ThreatRules threats;
    std::vector<ActionRule> actions;
    std::map<Ring, Lists> ring_lists;
    std::map<std::string, Lists> agent_lists;
    ScanCategories scan = built_in_scan_categories();
    Limit retention_ms = 30 * day_ms;
    std::int64_t lock_timeout_ms = 5 * second_ms;
};

/// Reads a file, whose path is absolute. Throws InputError with file, line and cause.
[[nodiscard]] Config read_config(const std::string& file, const std::string& home);

} // namespace agtsbx
