#include "sandbox/supervisor/launch.h"

#include "sandbox/protocol/diagnosis.h"
#include "sandbox/supervisor/out_folder.h"
#include "sandbox/supervisor/path_guard.h"
#include "sandbox/supervisor/supervisor.h"

namespace agtsbx {
namespace {

void report_loss(const std::string& loss, const Log& log, Ending& ending) {
    log.error(loss);
    ending.reason = ending.reason == Reason::none ? Reason::output_lost : ending.reason;
    ending.exit_code = ending.exit_code == 0 ? exit_status::not_run : ending.exit_code;
}

SandboxTeardown start_supervise_and_stop(const Plan& whole, OwnedMounts mounts, const LaunchOptions& options,
                                         StreamSetup& streams, const Supervision& supervision,
                                         Result& result) {
    const Log& log = options.sandbox.log;
    const Plan& plan = options.sandbox.plan_to_carry_out(whole);
    PathGuard guard(plan);
    Sandbox sandbox(whole, std::move(mounts), streams, options.sandbox, result.run_id);
    result.layers = sandbox.layers();
    result.network = plan.network.mode;

    std::optional<std::string> loss = supervision(sandbox, guard);
    result.protection_gaps = sandbox.mount_watcher().gaps();
    for (const GuardedPath& removed : sandbox.mount_watcher().removed_paths()) {
        guard.add_absent(removed);
    }
    guard.undo_changes(result, log);
    if (!options.out_folder.empty()) {
        const auto out_loss = copy_out(plan, sandbox.handles().temporary.get(), options.out_folder, log);
        loss = loss ? loss : out_loss;
    }
    if (loss) {
        report_loss(*loss, log, result.ending);
    }
    return sandbox.release();
}

} // namespace

SandboxTeardown launch(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options, Result& result) {
    Command command(options.sandbox.plan_to_carry_out(plan), options.output, options.sandbox.log);
    const Supervision supervision = [&](Sandbox& sandbox, const PathGuard& /*guard*/) {
        supervise(sandbox, command, options.sandbox, result);
        return command.streams().finish(result);
    };
    return launch_with(plan, std::move(mounts), options, command.streams().setup(), supervision, result);
}

SandboxTeardown launch_with(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options,
                            StreamSetup& streams, const Supervision& supervision, Result& result) {
    try {
        return start_supervise_and_stop(plan, std::move(mounts), options, streams, supervision, result);
    } catch (const SystemError& error) {
        throw Error(error.reason(), explain_setup_failure(error.what(), error.code()));
    }
}

} // namespace agtsbx
