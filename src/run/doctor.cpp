#include "run/doctor.h"

#include "base/paths.h"
#include "govern/state.h"
#include "run/dry_run.h"
#include "sandbox/protocol/diagnosis.h"

namespace agtsbx {
namespace {

/// The command reads back from the kernel what it runs under.
Result try_sandbox(const Backend& backend, std::optional<WorkspaceMode> workspace,
                   NetworkMode network = NetworkMode::none) {
    Request request;
    request.job.arguments = {"cat", "/proc/self/status"};
    request.backend = backend;
    request.workspace_mode = workspace;
    request.network = network;
    return trial_run(request);
}

bool succeeded(const Result& result) {
    return result.ending.outcome == Outcome::exited && result.ending.exit_code == 0;
}

std::string why_not(const Result& result) {
    return result.ending.message.empty() ? std::string(trim(result.standard_error.bytes))
                                         : result.ending.message;
}

bool kernel_confirms(Layer layer, const std::string& status) {
    switch (layer) {
    case Layer::seccomp: return labelled_number(status, "Seccomp:") == 2;
    case Layer::no_new_privileges: return labelled_number(status, "NoNewPrivs:") == 1;
    case Layer::capabilities: return status.find("CapPrm:\t0000000000000000") != std::string::npos;
    case Layer::namespaces: return labelled_number(status, "PPid:") == 1;
    default: return true;
    }
}

std::string cure_for(Layer layer) {
    switch (layer) {
    case Layer::landlock: return "use Linux 5.19 or later, with landlock in the kernel's lsm= list";
    case Layer::cgroup: return cgroup_cure();
    case Layer::apparmor:
        return "on a host with AppArmor: agtsbx export apparmor -r low | sudo apparmor_parser --replace";
    case Layer::non_root:
        return "run as a plain user, or keep the workspace on a file system with idmapped mounts (ext4, xfs, "
               "btrfs)";
    default: return "";
    }
}

Finding examine_folder(const char* name, const std::string& folder, const char* variable) {
    std::string existing = folder;
    while (existing.size() > 1 && !exists(existing)) {
        existing = parent_of(existing);
    }
    const bool writable = is_folder(existing) && access(existing.c_str(), W_OK | X_OK) == 0;
    return {name, writable, folder,
            writable ? "" : fmt::format("set {} to a folder that you can write", variable)};
}

/// Makes no database where there is none.
Finding examine_state() {
    try {
        Host host = inspect_host();
        load_config(host, std::nullopt);
        const std::string folder = state_folder(host);
        if (!Database::exists_in(folder)) {
            return examine_folder("state", folder, "AGTSBX_STATE_DIR");
        }
        Database(folder, Milliseconds(host.config.lock_timeout_ms)).write([] {});
        return {"state", true, folder, ""};
    } catch (const Error& error) {
        return {"state", false, error.what(), ""};
    }
}

/// A failure's message gives the cause, and after a semicolon the cure.
Finding failure_of(const char* name, const std::string& message) {
    const std::size_t cure = std::min(message.find("; "), message.size());
    return {name, false, message.substr(0, cure), message.substr(std::min(cure + 2, message.size()))};
}

/// Only plans a run, since there may be no image yet. Nothing if neither Docker nor Podman is installed.
std::optional<Finding> examine_docker() {
    constexpr const char* name = "backend docker";
    try {
        Request request;
        request.job.arguments = {"true"};
        request.backend = backends::docker;
        request.workspace_mode = WorkspaceMode::none;
        Host host = inspect_host();
        host.profile_search.folders.clear();
        const Policy policy = make_policy(request, find_agent_trust(request, host.profile_search));
        const EnginePlan engine = make_plan(policy, host, {}).engine;
        if (engine.is_unreachable) {
            return Finding{name, false, "Docker's daemon does not answer",
                           "see what `docker info` says, or install podman and give --runtime podman"};
        }
        return Finding{name, true,
                       fmt::format("{} is {}{}; no container was started", engine.program,
                                   engine.is_rootless ? "rootless " : "",
                                   engine.is_podman ? "Podman" : "Docker"),
                       ""};
    } catch (const Error& error) {
        return error.reason() == Reason::missing_engine ? std::nullopt
                                                        : std::optional(failure_of(name, error.what()));
    }
}

Finding finding_for(const char* name, const Result& result) {
    return {name, succeeded(result), succeeded(result) ? "a command ran with it" : why_not(result), ""};
}

} // namespace

Examination examine_host() {
    const Result native = try_sandbox(backends::native, std::nullopt);
    const Result landlock = try_sandbox(backends::landlock, WorkspaceMode::none);
    Examination examination;
    if (const std::string cause = why_not(native); cause == seccomp_listener_is_taken) {
        examination.findings.push_back({"namespaces", true, "they were made before the filter failed", ""});
        examination.findings.push_back(failure_of("seccomp", cause));
    } else if (!succeeded(native)) {
        examination.findings.push_back(failure_of("namespaces", cause));
    }
    // Where namespaces are missing, the other back end still shows what else there is.
    const Result& witness = succeeded(native) ? native : landlock;
    for (const LayerState& state : witness.layers) {
        if (state.layer != Layer::namespaces || succeeded(native)) {
            const bool works = state.enforced && kernel_confirms(state.layer, witness.standard_output.bytes);
            examination.findings.push_back(
                {word_for(state.layer), works, state.note, works ? "" : cure_for(state.layer)});
        }
    }
    if (succeeded(native)) {
        examination.findings.push_back(
            finding_for("scratch workspace", try_sandbox(backends::native, WorkspaceMode::scratch)));
        examination.findings.push_back(finding_for(
            "gateway", try_sandbox(backends::native, WorkspaceMode::none, NetworkMode::allowlist)));
    }
    examination.findings.push_back(finding_for("backend landlock", landlock));
    if (const std::optional<Finding> docker = examine_docker()) {
        examination.findings.push_back(*docker);
    }
    examination.findings.push_back(examine_state());
    examination.findings.push_back(examine_folder("log folder", inspect_host().own.logs, "AGTSBX_LOG_DIR"));
    examination.usable = succeeded(native) && examination.findings.back().works;
    return examination;
}

} // namespace agtsbx
