#pragma once

#include "control/sandbox_registry.h"
#include "live/live_supervisor.h"
#include "run/live_start.h"
#include "sandbox/supervisor/launch.h"

namespace agtsbx {

/// What the supervisor of a live sandbox has beyond a run's: a name, a socket, and the process that waits for
/// it to be ready. Once it is, it lets go of all that it shared with that process.
class LiveProcess {
public:
    /// `inherited` are the descriptors that the starter had open, besides the standard ones.
    LiveProcess(const LiveOptions& options, PacketSocket starter, std::vector<int> inherited)
        : options_(options), starter_(std::move(starter)), inherited_(std::move(inherited)) {}

    /// Throws Refusal if the name is in use.
    void claim_name(const Request& request, const Reporting& reporting);

    /// As launch() does for a run, with the commands that clients bring.
    [[nodiscard]] SandboxTeardown launch(LiveRunParts run, OwnedMounts mounts, const LaunchOptions& options);

    /// Frees the name, and then tells whoever waits for the end.
    void finish(const Result& result);

private:
    void detach();

    const LiveOptions& options_;
    PacketSocket starter_;
    std::vector<int> inherited_;
    Fd owner_;
    std::unique_ptr<SandboxRegistration> registration_;
    std::vector<PacketSocket> stoppers_;
    Fd complaints_; ///< Standard error, once there is nobody to read it.
};

} // namespace agtsbx
