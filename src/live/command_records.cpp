#include "live/command_records.h"

#include "base/paths.h"
#include "control/sandbox_protocol.h"
#include "govern/trust/threats.h"
#include "store/artifact.h"
#include "store/result_json.h"

namespace agtsbx {

Result CommandRecords::first_result(const CommandRequest& request, std::uint64_t number) const {
    const Result& sandbox = run_.result;
    Result result;
    result.run_id = sandbox.run_id;
    result.trace_id = sandbox.trace_id;
    result.agent_id = sandbox.agent_id;
    result.level = sandbox.level;
    result.ring = sandbox.ring;
    result.score = sandbox.score;
    result.action = sandbox.action;
    result.stage = sandbox.stage;
    result.session = sandbox.session;
    result.network = sandbox.network;
    result.layers = sandbox.layers;
    result.log_file = sandbox.log_file;
    result.sandbox = sandbox.sandbox;
    result.command_id = command_id_of(sandbox.sandbox, number);
    result.command = request.job.arguments;
    result.job.code_file = request.job.code_file;
    result.started_at = std::chrono::system_clock::now();
    return result;
}

/// A run of such code would get a stricter profile. A sandbox that stands cannot, so it refuses the code.
void CommandRecords::scan(const std::string& code, Result& result) const {
    const Config& config = run_.host.config;
    result.scan = scan_code(code, config.scan);
    const AgentTrust& trust = run_.policy.agent_trust;
    if (result.scan.findings.empty() || !trust.score) {
        return;
    }
    const RiskLevel level = find_agent_trust(run_.request, run_.host.profile_search, config.trust,
                                             Agent{trust.agent_id, *trust.score}, result.scan)
                                .profile.level;
    if (level > trust.profile.level) {
        const ScanFinding& first = result.scan.findings.front();
        throw Refusal(Reason::refused,
                      "the code is refused: its scan finds {} in line {}, which calls for {} risk, and this "
                      "sandbox has "
                      "{}; run the code by itself, or start a sandbox with --risk-level",
                      first.category, first.line, word_for(level), word_for(trust.profile.level));
    }
}

std::optional<std::string> CommandRecords::admit(const CommandRequest& request, Result& result,
                                                 double cpu_seconds) const {
    result.job.language = request.job.language;
    if (request.job.code) {
        scan(*request.job.code, result);
    }
    std::optional<Artifact> artifact;
    if (request.job.code && !is_anonymous()) {
        result.artifact = artifact.emplace(parent_of(run_.result.log_file), result, *request.job.code).path();
        std::ignore = artifact->show(); // It is written first, so that a full disk refuses the command.
    }
    Json fields = result_fields_named(result, "sandbox command_id command code artifact");
    fields["context"] = or_null(request.context);
    fields["detached"] = request.detaches;
    try {
        run_.governor.admit_command(run_.policy.agent_trust,
                                    request.file_operation.empty() ? Charge::command : Charge::file_operation,
                                    cpu_seconds, fields);
    } catch (const Error& error) {
        if (!is_anonymous()) {
            throw;
        }
        return fmt::format("this command is missing from the audit trail: {}", error.what());
    }
    if (artifact) {
        artifact->keep(); // Only now, because no quota bounds how often a command is refused.
    }
    return std::nullopt;
}

std::vector<Denial> CommandRecords::undo_guarded_writes() const {
    Result undone;
    guard_.undo_changes(undone, Log());
    return undone.denials;
}

std::optional<std::string> CommandRecords::finish(const CommandRequest& request, bool has_started,
                                                  Result& result) const {
    Ending& ending = result.ending;
    if (request.fails_on_denial && !result.denials.empty() && ending.reason == Reason::none) {
        ending.exit_code = exit_status::denied;
        ending.reason = Reason::denial;
    }
    ending.message = shortened(Strings{ending.message}).front();
    result.threats = find_threats(result, run_.policy.rules().monitoring, run_.host.config.threats);
    const Strings& operation = request.file_operation;
    Json fields = result_fields_named(
        result, !has_started ? "sandbox command_id command outcome reason message exit_code"
                : operation.empty()
                    ? "sandbox command_id outcome reason exit_code usage denials execs threats"
                    : "sandbox command_id outcome reason exit_code");
    if (has_started && !operation.empty()) {
        fields["operation"] = shortened(operation).front();
        fields["path"] = shortened(Strings{operation.size() > 1 ? operation[1] : ""}).front();
    }
    try {
        run_.governor.record_command(!has_started        ? "command_refused"
                                     : operation.empty() ? "command_finished"
                                                         : "file_copied",
                                     fields);
    } catch (const Error& error) {
        // As for a run, an agent's command whose record is lost does not exit with 0.
        ending.exit_code = ending.exit_code == 0 && !is_anonymous() ? exit_status::not_run : ending.exit_code;
        return fmt::format("the end of this command is missing from the audit trail: {}", error.what());
    }
    return std::nullopt;
}

} // namespace agtsbx
