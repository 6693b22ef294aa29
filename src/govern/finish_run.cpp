#include "govern/finish_run.h"

#include "govern/admission/quotas.h"
#include "govern/runs.h"
#include "govern/trust/trust_outcome.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

constexpr std::string_view request_fields =
    "risk_level ring trust_score action stage session command code artifact log_file sandbox";

/// A condition that lasts would otherwise raise an alert with every run.
void alert_at_intervals(State& state, const Subject& subject, const std::string& kind,
                        const std::string& message) {
    const Timestamp now = timestamp_now();
    if (!state.database().number("SELECT 1 FROM alerts WHERE agent = ? AND kind = ? AND abs(time - ?) < ?",
                                 {subject.agent_id, kind, now, state.config().alerts.repeat_after_ms})) {
        state.database().execute("REPLACE INTO alerts VALUES (?, ?, ?)", {subject.agent_id, kind, now});
        state.alert(kind, subject, message);
    }
}

void alert_on_use(State& state, const Subject& subject, const Profile& profile) {
    const AlertRules& rules = state.config().alerts;
    const HourlyUse use = hourly_use(state.database(), subject.agent_id, profile.level);
    const auto is_over = [](std::int64_t used, Limit whole, Score share) {
        return whole && static_cast<double>(used) * 1000 > static_cast<double>(*whole) * share.thousandths;
    };
    const auto ended = static_cast<std::uint64_t>(use.ended);
    if (ended >= rules.fewest_runs.value_or(UINT64_MAX) && is_over(use.failures, ended, rules.failure_rate)) {
        alert_at_intervals(state, subject, "failure_rate",
                           fmt::format("{} of the {} runs of {} in the last hour failed", use.failures,
                                       use.ended, subject.agent_id));
    }
    if (is_over(use.runs, rules.runs_per_hour, Score{1000})) {
        alert_at_intervals(state, subject, "run_rate",
                           fmt::format("{} made {} runs in the last hour", subject.agent_id, use.runs));
    }
    if (is_over(use.level_runs, profile.quotas.runs_per_hour.value, rules.share_of_limit) ||
        is_over(use.level_cpu_ms, profile.quotas.cpu_ms_per_hour.value, rules.share_of_limit)) {
        alert_at_intervals(
            state, subject, "near_quota",
            fmt::format("{} is near its hourly quota at {} risk, with {} runs and {}s of CPU time",
                        subject.agent_id, word_for(profile.level), use.level_runs,
                        use.level_cpu_ms / second_ms));
    }
}

void record_end(State& state, const RunReport& report, bool failed) {
    const Result& result = report.result;
    const Subject subject = subject_of(result);
    if (result.ending.outcome == Outcome::killed) {
        state.record("kill", subject, result_fields_named(result, "reason message"));
    }
    if (!report.started) {
        state.record(
            "run_refused", subject,
            result_fields_named(result, fmt::format("{} outcome reason message exit_code", request_fields)));
        return;
    }
    Limits limits = report.profile.limits;
    if (!result.sandbox.empty()) {
        limits.timeout_ms = {}; // It bounds each command, and not the sandbox.
    }
    const auto neared = limits_neared(result.usage, limits, state.config().alerts.share_of_limit);
    Json fields = result_fields_named(
        result,
        "action outcome reason exit_code usage denials execs protection_gaps change_count network layers");
    fields["failed"] = failed;
    fields["near_limit"] = !neared.empty();
    state.record("run_finished", subject, fields);
    for (const auto& [limit, message] : neared) {
        alert_at_intervals(state, subject, "near_" + limit + "_limit", message);
    }
    for (const Threat& threat : result.threats) {
        state.record("threat", subject, {{"pattern", threat.pattern}, {"evidence", threat.evidence}});
    }
}

bool move_score(State& state, const Subject& subject, const TrustOutcome& trust_outcome) {
    if (trust_outcome.violation) {
        return record_violation(state, subject, *trust_outcome.violation);
    }
    if (trust_outcome.clean) {
        reward(state, subject);
    } else if (trust_outcome.failed && !state.config().trust.only_violations_fail) {
        penalise(state, subject, "failure");
    }
    return false;
}

} // namespace

Subject subject_of(const Result& result) {
    return {result.agent_id, result.run_id, result.trace_id};
}

void record_start(State& state, const Result& result) {
    state.record("run_started", subject_of(result), result_fields_named(result, request_fields));
}

bool finish_run(State& state, const RunReport& report) {
    const Result& result = report.result;
    const Subject subject = subject_of(result);
    TrustOutcome trust_outcome = trust_outcome_of(result, report.profile, report.needed_ring);
    trust_outcome.failed = trust_outcome.failed && report.started;
    unlist_run(state, result.run_id);
    record_end(state, report, trust_outcome.failed);
    if (report.profile.alert_on_violations && (trust_outcome.violation || !result.threats.empty())) {
        state.alert("violation", subject,
                    fmt::format("a run of {}: {}", result.agent_id,
                                result.threats.empty() ? trust_outcome.violation.value_or(Violation()).detail
                                                       : result.threats.front().pattern + ", " +
                                                             result.threats.front().evidence));
    }
    if (result.agent_id == anonymous_agent) {
        return false;
    }
    if (report.usage_id) {
        end_usage(state.database(), *report.usage_id, trust_outcome.failed);
        alert_on_use(state, subject, report.profile);
    }
    return !report.has_violation_on_record && move_score(state, subject, trust_outcome);
}

} // namespace agtsbx
