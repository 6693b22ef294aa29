#include "run/doctor.h"

#include "base/paths.h"
#include "govern/state.h"
#include "run/rehearsal.h"
#include "sandbox/diagnosis.h"

namespace agtsbx {
namespace {

/// The command reads back from the kernel what it runs under.
Result try_sandbox(Backend backend, std::optional<WorkspaceMode> workspace,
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

Finding finding_for(const char* name, const Result& result) {
    return {name, succeeded(result), succeeded(result) ? "a command ran with it" : why_not(result), ""};
}

} // namespace

Examination examine_host() {
    const Result native = try_sandbox(Backend::native, std::nullopt);
    const Result landlock = try_sandbox(Backend::landlock, WorkspaceMode::none);
    Examination examination;
    if (!succeeded(native)) {
        const std::string message = why_not(native);
        const std::size_t cure = std::min(message.find("; "), message.size());
        examination.findings.push_back({"namespaces", false, message.substr(0, cure),
                                        message.substr(std::min(cure + 2, message.size()))});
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
            finding_for("scratch workspace", try_sandbox(Backend::native, WorkspaceMode::scratch)));
        examination.findings.push_back(finding_for(
            "gateway", try_sandbox(Backend::native, WorkspaceMode::none, NetworkMode::allowlist)));
    }
    examination.findings.push_back(finding_for("backend landlock", landlock));
    examination.findings.push_back(examine_state());
    examination.findings.push_back(examine_folder("log folder", inspect_host().own.logs, "AGTSBX_LOG_DIR"));
    examination.usable = succeeded(native) && examination.findings.back().works;
    return examination;
}

} // namespace agtsbx
