#include "run/launch.h"

#include "backend/engines.h"

namespace agtsbx {
namespace {

void announce_start(const Prepared& prepared, const Log& log) {
    const Policy& policy = prepared.policy;
    for (const std::string& notice : prepared.plan.notices) {
        log.warning(notice);
    }
    log.info(fmt::format("run {}: {} risk ({}), ring {}", prepared.inputs.run_id,
                         word_for(policy.rules().level), policy.agent_trust.profile_origin,
                         number_of(policy.ring())));
}

void remark_on_workspace(const Prepared& prepared, const Result& result, const Log& log) {
    const WorkspaceMode mode = prepared.plan.places.workspace.empty()
                                   ? WorkspaceMode::none
                                   : prepared.policy.rules().workspace.value;
    const bool failed = result.ending.outcome == Outcome::exited && result.ending.exit_code != 0;
    if (mode == WorkspaceMode::scratch) {
        log.warning("the workspace was a scratch copy; whatever the run wrote there is discarded");
    } else if (mode == WorkspaceMode::read_only && failed && result.denials.empty() &&
               isatty(STDERR_FILENO) != 0) {
        log.warning("the workspace was read-only; if the command has to write there, add "
                    "--workspace-mode rw or scratch");
    }
}

} // namespace

std::optional<SandboxTeardown> launch_run(Prepared& prepared, RunResources& resources, Governor& governor,
                                          const Reporting& reporting, const Log& log, Result& result,
                                          LiveProcess* live) {
    const Plan& plan = prepared.plan;
    const Request& request = prepared.request;
    if (plan.obstacle) {
        result.ending = *plan.obstacle;
        if (plan.obstacle_denial) {
            result.denials = {shortened(*plan.obstacle_denial)};
        }
        return std::nullopt;
    }
    LaunchOptions options{{log, resources.signals(), *prepared.secret_store, {&governor}},
                          {reporting.capture_output, resources.output_copy()}};
    if (request.out_folder) {
        options.out_folder = prepare_out_folder(*request.out_folder, plan, request, prepared.host);
    }
    announce_start(prepared, log);
    StagedRun* staged = resources.staged_run();
    if (staged != nullptr) {
        staged->begin(plan, prepared.host, prepared.inputs.output_files);
        options.sandbox.observers.push_back(staged);
    }
    const PlannedRun planned{prepared.policy, plan, prepared.host};
    std::optional<FileWatch> file_watch;
    if (plan.monitoring.files) {
        options.sandbox.observers.push_back(&file_watch.emplace(planned, prepared.sources()));
    }
    const std::unique_ptr<Engine> engine = make_engine(plan, result.run_id);
    options.sandbox.engine = engine.get();

    std::optional<SandboxTeardown> teardown =
        live != nullptr ? live->launch({request, prepared.policy, plan, prepared.host, governor, result},
                                       std::move(prepared.mounts), options)
                        : launch(plan, std::move(prepared.mounts), options, result);

    if (staged != nullptr) {
        teardown.reset(); // A layer must not change while it is mounted.
        attempt_record(log, result, [&] { staged->finish(result); });
    }
    if (file_watch && reporting.on_footprint) {
        attempt_record(log, result,
                       [&] { reporting.on_footprint(planned, file_watch->footprint(), result); });
    }
    remark_on_workspace(prepared, result, log);
    return teardown;
}

} // namespace agtsbx
