#pragma once

#include "sandbox/host/run_folder.h"
#include "sandbox/protocol/engine.h"
#include "sandbox/protocol/sources.h"
#include "sandbox/supervisor/gateways.h"
#include "sandbox/supervisor/init_process.h"
#include "sandbox/supervisor/mount_watcher.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

struct SandboxOptions {
    const Log& log;
    const SignalWatcher& signals;
    const SecretStore& secret_store;
    std::vector<RunObserver*> observers = {};
    const Engine* engine = nullptr; ///< Null if agtsbx makes the sandbox by itself.

    /// The part of a plan that agtsbx carries out: all of it, or what surrounds the engine.
    [[nodiscard]] const Plan& plan_to_carry_out(const Plan& whole) const {
        return engine != nullptr ? engine->surroundings() : whole;
    }
};

/// The kernel takes a while to dismantle a sandbox, and the records can be written meanwhile. Destroying
/// this waits for it.
struct SandboxTeardown {
    std::unique_ptr<MountWatcher> mount_watcher; ///< The later it is closed, the less that waits.
    std::unique_ptr<Cgroup> cgroup;
    std::unique_ptr<InitProcess> init;  ///< It has to leave the cgroup before that is removed.
    std::unique_ptr<Gateways> gateways; ///< So have these, on version 2.
};

/// Namespaces, a root, a cgroup and a gateway, with init in them, as the supervisor holds them. Every process
/// inside dies with this object at the latest.
class Sandbox {
public:
    /// Returns once init has locked itself down, or throws; nothing has run then. Init inherits `streams` for
    /// the command. The calling process must have a single thread.
    Sandbox(const Plan& plan, OwnedMounts mounts, StreamSetup& streams, const SandboxOptions& options,
            const std::string& run_id);

    /// See SandboxOptions::plan_to_carry_out.
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] const std::vector<LayerState>& layers() const { return layers_; }
    [[nodiscard]] const std::vector<RunObserver*>& observers() const { return observers_; }
    [[nodiscard]] const Channel& channel() const { return channel_; }
    [[nodiscard]] const Handles& handles() const { return handles_; }
    [[nodiscard]] const Cgroup& cgroup() const { return *cgroup_; }
    [[nodiscard]] const MountWatcher& mount_watcher() const { return *mount_watcher_; }
    [[nodiscard]] InitProcess& init() { return *init_; }
    [[nodiscard]] Gateways& gateways() { return *gateways_; }

    /// Hands over the parts that are slow to remove. Nothing else may be called afterwards.
    [[nodiscard]] SandboxTeardown release();

private:
    /// Returns whether init was cloned into its cgroup.
    bool clone_init_process(OwnedMounts& mounts, StreamSetup& streams);
    void let_init_begin();
    /// Throws Refusal if --require is not met.
    void check_layers(const CgroupAbilities& cgroup);
    void await_engine();

    const Plan& whole_plan_;
    const Plan& plan_;
    const SandboxOptions& options_;
    std::vector<RunObserver*> observers_;
    std::vector<LayerState> layers_;
    // In the order of making, so that each is removed before what it rests on.
    std::unique_ptr<Cgroup> cgroup_;
    std::unique_ptr<Gateways> gateways_;
    std::unique_ptr<RunFolder> run_folder_;
    Channel channel_;
    std::unique_ptr<InitProcess> init_;
    Fd user_namespace_;
    std::unique_ptr<MountWatcher> mount_watcher_;
    Handles handles_;
};

} // namespace agtsbx
