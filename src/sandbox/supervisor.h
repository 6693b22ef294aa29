#pragma once

#include "sandbox/gatekeeper.h"
#include "sandbox/gateways.h"
#include "sandbox/overseer.h"
#include "sandbox/signals.h"
#include "sandbox/watchdog.h"

namespace agtsbx {

/// The sandbox's init, as the supervisor holds it. It is killed and reaped with this object at the latest.
class InitProcess {
public:
    InitProcess(pid_t pid, Backend backend) : pid_(pid), backend_(backend) {}
    InitProcess(const InitProcess&) = delete;
    InitProcess& operator=(const InitProcess&) = delete;
    ~InitProcess();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Its number in the /proc that it hands over.
    [[nodiscard]] pid_t pid_inside() const { return builds_root(backend_) ? 1 : pid_; }
    void kill() const;
    /// Returns once every process of the run is dead.
    rusage reap();

private:
    pid_t pid_;
    Backend backend_;
};

/// A sandbox that init has reported ready.
struct Sandbox {
    const Plan& plan;
    InitProcess& init;
    const Channel& channel;
    const Handles& handles;
    const Cgroup& cgroup;
    Streams& streams;
    Gateways& gateways;
    const SignalWatcher& signals;
    const Log& log;
    const std::vector<Overseer*>& overseers;
};

/// Watches a run until all its processes are dead and its output is delivered, and fills in the result's
/// ending, usage and denials.
void supervise(const Sandbox& sandbox, Result& result);

} // namespace agtsbx
