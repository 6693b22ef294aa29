#include "run/live_process.h"

#include "base/units.h"
#include "control/sandbox_protocol.h"
#include "os/program.h"
#include "store/result_json.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

SandboxRecord completed_record(SandboxRecord record, const LiveRunParts& run) {
    record.is_ready = true;
    record.start_folder = run.plan.places.start;
    record.stage = run.result.stage.value_or("");
    record.protected_paths = run.plan.protected_paths;
    for (const auto& [path, node] : run.plan.view.nodes()) {
        if (node.keeps_writes()) {
            record.writable_paths.push_back(node.source);
        }
    }
    return record;
}

/// Each command takes a few. This comes after init is made, which would inherit it.
void raise_own_file_limit() {
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

} // namespace

void LiveProcess::claim_name(const Request& request, const Reporting& reporting) {
    if (options_.owner != 0) {
        owner_ =
            Fd(check(syscall(SYS_pidfd_open, options_.owner, 0), "follow the process {}", options_.owner));
    }
    registration_ = std::make_unique<SandboxRegistration>(
        make_state_folder(inspect_host(reporting.log_folder)),
        SandboxRecord{.name = request.live_name.value_or(""),
                      .run_id = reporting.run_id.value_or(""),
                      .agent_id = request.agent_id.value_or(std::string(anonymous_agent)),
                      .is_served = options_.is_served,
                      .started = timestamp_now()});
}

SandboxTeardown LiveProcess::launch(LiveRunParts run, OwnedMounts mounts, const LaunchOptions& options) {
    // Before the gateway is forked, so that the caller's Ctrl-C and hang-up reach neither.
    check(setsid(), "leave the caller's terminal");
    prctl(PR_SET_NAME, "agtsbx"); // A server starts it as /proc/self/exe.
    StreamSetup streams;
    streams.ways.fill(StreamWay::null_device);
    const Supervision supervision = [&](Sandbox& sandbox, const PathGuard& guard) {
        raise_own_file_limit();
        Fd listener = registration_->listen(completed_record(registration_->record(), run));
        detach();
        supervise_live(sandbox, options.sandbox, guard, run, {std::move(listener), owner_.get(), stoppers_});
        return std::optional<std::string>();
    };
    return launch_with(run.plan, std::move(mounts), options, streams, supervision, run.result);
}

void LiveProcess::detach() {
    check(chdir("/"), "leave the current folder");
    const Fd null = open_null_device();
    complaints_ = memory_file();
    check(dup2(null.get(), STDIN_FILENO) | dup2(null.get(), STDOUT_FILENO) |
              dup2(complaints_.get(), STDERR_FILENO),
          "let go of the caller's streams");
    std::ranges::for_each(inherited_, close);
    check(prctl(PR_SET_PDEATHSIG, 0), "outlive the caller");
    starter_.send_and_wait(Packet("ready"));
    starter_.close();
}

void LiveProcess::finish(const Result& result) {
    registration_.reset();
    const CommandEnd end{result.ending, result_json(result, starter_.is_open())};
    starter_.send_and_wait(done_with(end));
    for (PacketSocket& client : stoppers_) {
        Packet done = done_with(end);
        done.set("complaints", complaints_ ? content_of(complaints_, 64 * kib) : "");
        client.send(std::move(done));
    }
}

} // namespace agtsbx
