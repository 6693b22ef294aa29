#include "run/pipeline.h"

#include "base/random.h"
#include "govern/admission/quotas.h"
#include "run/admit.h"
#include "run/launch.h"

namespace agtsbx {
namespace {

Result first_result(const Request& request) {
    Result result;
    result.sandbox = request.live_name.value_or("");
    result.stage = request.stage;
    result.session = request.session;
    result.started_at = std::chrono::system_clock::now();
    result.agent_id = request.agent_id.value_or(std::string(anonymous_agent));
    result.job = request.job;
    result.command = request.job.arguments;
    return result;
}

/// Makes a failure the run's ending. Returns the ring that the agent tried to reach above its own, if it did.
std::optional<int> end_with(const std::exception& failure, const Prepared& prepared, Result& result) {
    result.ending = ending_for(failure);
    if (dynamic_cast<const Cancelled*>(&failure) != nullptr) {
        result.interrupted = result.ending.signal == SIGINT;
    } else if (const auto* throttled = dynamic_cast<const Throttled*>(&failure)) {
        result.retry_after_ms = throttled->retry_after_ms();
    } else if (const auto* breach = dynamic_cast<const RingBreach*>(&failure)) {
        const std::string& way_up = prepared.policy.agent_trust.way_up;
        result.ending.message += breach->needed_ring() == 2 && !way_up.empty() ? ", or " + way_up : "";
        if (!prepared.request.operator_chose_options || dynamic_cast<const JobBreach*>(breach) != nullptr) {
            return breach->needed_ring();
        }
    }
    return std::nullopt;
}

void do_host_task(const HostTask& host_task, Governor& governor, Result& result) {
    const Instant start = Clock::now();
    const RunControls controls{[](const Ending& ending) { throw Cancelled(ending); }, [] { return 0.0; }};
    governor.before_command_starts();
    result.ending = host_task([&](PollSet& round) { governor.watch(round, controls); });
    result.usage.wall_seconds = seconds_since(start);
}

Result carry_out(const Request& request, const Reporting& reporting, const Log& log,
                 const std::optional<Error>& complaint, const HostTask& host_task,
                 LiveProcess* live = nullptr) {
    Result result = first_result(request);
    Prepared prepared{.request = request, .needs_sandbox = !host_task};
    Governor governor(prepared.host, result, log, reporting.on_state);
    RunRecords records(prepared, reporting, governor, log, result);
    RunResources resources(prepared, governor, records, log);
    Preparation preparation(prepared, resources, reporting, log, result);
    std::optional<SandboxTeardown> teardown;
    std::optional<int> needed_ring;
    try {
        result.run_id = reporting.run_id.value_or(random_id());
        preparation.prepare(complaint);
        admit(preparation, governor, resources.signals(), records);
        log.step("admitted");
        if (host_task) {
            do_host_task(host_task, governor, result);
        } else {
            teardown = launch_run(prepared, resources, governor, reporting, log, result, live);
        }
    } catch (const std::exception& failure) {
        needed_ring = end_with(failure, prepared, result);
    }
    resources.leave_stage();
    records.finish(needed_ring);
    teardown.reset();
    log.step("sandbox removed");
    return result;
}

} // namespace

Result run_request(const Request& request, const Reporting& reporting, const Log& log,
                   const std::optional<Error>& complaint) {
    return carry_out(request, reporting, log, complaint, {});
}

Result run_live_request(const Request& request, const Reporting& reporting, const Log& log,
                        const std::optional<Error>& complaint, LiveProcess& live) {
    return carry_out(request, reporting, log, complaint, {}, &live);
}

Result run_host_task(const Request& request, const Reporting& reporting, const Log& log,
                     const HostTask& host_task) {
    return carry_out(request, reporting, log, std::nullopt, host_task);
}

} // namespace agtsbx
