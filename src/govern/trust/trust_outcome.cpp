#include "govern/trust/trust_outcome.h"

#include "base/units.h"
#include "control/control_messages.h"

#include <csignal>

namespace agtsbx {
namespace {

/// It ran out of time while computing for most of what its share allowed.
bool used_most_of_cpu_share(const Result& result, const Limits& limits) {
    const double share =
        std::min(static_cast<double>(limits.cpu_thousandths.value.value_or(1000)) / 1000, 1.0);
    return result.ending.outcome == Outcome::timeout &&
           (result.ending.reason == Reason::cpu_time ||
            result.usage.cpu_seconds > share * result.usage.wall_seconds / 2);
}

/// The limits end a run with or without their kill switch. The switch makes that a violation.
std::optional<std::string> kill_switch_of(const Result& result, const Profile& profile) {
    const Reason reason = result.ending.reason;
    if (contains(violating_kill_reasons, reason) && result.ending.outcome == Outcome::killed) {
        return word_for(reason);
    }
    for (const auto& [kill_switch, origin] : profile.monitoring.kill_switches) {
        if (reason == reason_for(kill_switch) || (kill_switch == KillSwitch::excessive_cpu_usage &&
                                                  used_most_of_cpu_share(result, profile.limits))) {
            return word_for(kill_switch);
        }
    }
    return std::nullopt;
}

std::optional<Violation> violation_in(const Result& result, const Profile& profile,
                                      std::optional<int> needed_ring) {
    if (needed_ring && result.ring) {
        const int gap = std::clamp(number_of(*result.ring) - *needed_ring, 1, 3);
        return Violation{"ring_breach", result.ending.message, static_cast<Severity>(gap - 1)};
    }
    if (const std::optional<std::string> kill_switch = kill_switch_of(result, profile)) {
        return Violation{"kill_switch", *kill_switch};
    }
    for (const Denial& denial : result.denials) {
        if (std::optional<Violation> violation = violation_by(denial)) {
            return violation;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Violation> violation_by(const Denial& denial) {
    // What only lacks an approval is not forbidden.
    if ((denial.kind != DenialKind::command && denial.kind != DenialKind::subprocess) ||
        denial.rule.kind == Rule::Kind::needs_approval) {
        return std::nullopt;
    }
    return Violation{denial.kind == DenialKind::command ? "denied_command" : "ring_breach",
                     fmt::format("{} ({})", what_was_tried(denial), denial.rule.text())};
}

TrustOutcome trust_outcome_of(const Result& result, const Profile& profile, std::optional<int> needed_ring) {
    const Ending& ending = result.ending;
    TrustOutcome trust_outcome{.violation = violation_in(result, profile, needed_ring)};
    const bool has_outside_cause = ending.outcome == Outcome::refused ||
                                   ending.reason == Reason::host_error ||
                                   ending.reason == Reason::output_lost ||
                                   ending.reason == Reason::protection_lost || ending.signal == SIGPIPE;
    trust_outcome.failed = trust_outcome.violation || (ending.exit_code != 0 && !has_outside_cause);
    trust_outcome.clean = (ending.outcome == Outcome::exited || ending.outcome == Outcome::stopped) &&
                          ending.exit_code == 0 && result.denials.empty() && result.threats.empty();
    return trust_outcome;
}

std::map<std::string, std::string> limits_neared(const Usage& usage, const Limits& limits, Score share) {
    std::map<std::string, std::string> neared;
    const auto compare = [&](const char* name, double used, Limit limit,
                             std::string (*format)(std::uint64_t)) {
        if (limit && used * 1000 > static_cast<double>(*limit) * share.thousandths) {
            neared[name] = fmt::format("a run used {:.0f}% of its {} limit of {}",
                                       100 * used / static_cast<double>(*limit), name, format(*limit));
        }
    };
    compare("memory", static_cast<double>(usage.peak_memory_bytes), limits.memory_bytes.value, format_size);
    compare("time", usage.wall_seconds * second_ms, limits.timeout_ms.value, format_duration);
    return neared;
}

} // namespace agtsbx
