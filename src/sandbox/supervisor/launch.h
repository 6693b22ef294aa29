#pragma once

#include "gateway/secrets/secret_store.h"
#include "os/log.h"
#include "sandbox/mounts/idmap.h"
#include "sandbox/protocol/engine.h"
#include "sandbox/stdio/streams.h"
#include "sandbox/supervisor/mount_watcher.h"
#include "sandbox/supervisor/run_observer.h"
#include "sandbox/supervisor/signals.h"
#include "sandbox/supervisor/supervisor.h"

namespace agtsbx {

struct LaunchOptions {
    const Log& log;
    const SignalWatcher& signals;
    const SecretStore& secret_store;
    std::vector<RunObserver*> observers;
    OutputOptions output = {};
    std::string out_folder = {}; ///< Where the command's --out files go.
    const Engine* engine = nullptr;
};

/// The kernel takes a while to dismantle a sandbox, and the records can be written meanwhile. Destroying
/// this waits for it.
struct SandboxTeardown {
    std::unique_ptr<MountWatcher> mount_watcher; ///< The later it is closed, the less that waits.
    std::unique_ptr<Cgroup> cgroup;
    std::unique_ptr<InitProcess> init;  ///< It has to leave the cgroup before that is removed.
    std::unique_ptr<Gateways> gateways; ///< So have these, on version 2.
};

/// Carries out a plan, and fills in the result's ending, usage, denials, layers and output. When it
/// returns, every process of the command is dead. It throws only if the command has not started, or the host
/// fails. The calling process must have a single thread.
SandboxTeardown launch(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options, Result& result);

} // namespace agtsbx
