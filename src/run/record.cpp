#include "run/record.h"

#include "base/units.h"
#include "govern/trust/threats.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

/// No quota bounds how often a request is refused, so this bounds what it leaves in the log folder.
constexpr std::size_t largest_code_kept_if_refused = 64 * kib;

} // namespace

void RunRecords::open() {
    summary_was_tried_ = true;
    const std::string folder = prepare_log_folder(prepared_.request, prepared_.host);
    result_.log_file = summary_.emplace(folder, result_).path();
    // A quarantined agent's files are never collected, so it gets no more of them.
    if (prepared_.request.agent_id && !result_.scan.sha256.empty() &&
        result_.ending.reason != Reason::quarantined) {
        Artifact& artifact = artifact_.emplace(folder, result_, prepared_.inputs.code);
        if (prepared_.inputs.code.size() <= largest_code_kept_if_refused) {
            artifact.keep();
        }
    }
}

void RunRecords::name_code() {
    result_.artifact =
        artifact_ && (artifact_->is_kept() || !prepared_.plan.obstacle) ? artifact_->path() : "";
}

std::optional<std::string> RunRecords::show_code() {
    return artifact_ ? std::optional(artifact_->show()) : std::nullopt;
}

void RunRecords::keep_code() {
    if (artifact_ && !prepared_.plan.obstacle) {
        artifact_->keep();
    }
}

void RunRecords::finish(std::optional<int> needed_ring) {
    const Profile& rules = prepared_.policy.rules();
    report_ending();
    // A request that the policy refuses is a run too. One that is malformed is not.
    if (!summary_was_tried_ && result_.ending.outcome != Outcome::setup_failed &&
        result_.ending.reason != Reason::bad_input) {
        result_.level = result_.level.value_or(prepared_.request.level.value_or(RiskLevel::medium));
        attempt([&] { open(); });
    }
    result_.artifact = artifact_ && artifact_->is_kept() ? artifact_->path() : "";
    artifact_.reset();
    attempt(
        [&] { result_.threats = find_threats(result_, rules.monitoring, prepared_.host.config.threats); });
    if (summary_was_tried_) {
        attempt([&] { governor_.finish(rules, needed_ring); });
    }
    if (summary_) {
        attempt([&] { summary_->finish(result_, prepared_.plan.record_output); });
    }
    if (result_file_) {
        attempt([&] {
            const std::string json = result_json(result_, reporting_.capture_output);
            check(write_all(result_file_.get(), json) ? 0 : -1, "write --result");
        });
    }
    log_.step("records written");
    attempt([&] { governor_.close(); });
}

void RunRecords::report_ending() {
    Ending& ending = result_.ending;
    if (reporting_.fail_on_denial && !result_.denials.empty() && ending.reason == Reason::none) {
        ending.exit_code = exit_status::denied;
        ending.reason = Reason::denial;
    }
    if (!ending.message.empty()) {
        ending.message = shortened(Strings{ending.message}).front();
        const bool never_ran = ending.outcome == Outcome::refused || ending.outcome == Outcome::setup_failed;
        never_ran ? log_.error(ending.message) : log_.warning(ending.message);
    }
}

void RunRecords::attempt(const std::function<void()>& write) {
    attempt_record(log_, result_, write);
}

void attempt_record(const Log& log, Result& result, const std::function<void()>& write) {
    try {
        write();
    } catch (const std::exception& error) {
        log.error(error.what());
        result.ending.exit_code =
            result.ending.exit_code == 0 ? exit_status::not_run : result.ending.exit_code;
    }
}

} // namespace agtsbx
