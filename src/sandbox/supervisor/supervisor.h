#pragma once

#include "sandbox/limits/watchdog.h"
#include "sandbox/notify/handler.h"
#include "sandbox/supervisor/gateways.h"
#include "sandbox/supervisor/init_process.h"
#include "sandbox/supervisor/run_observer.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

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
    const std::vector<RunObserver*>& observers;
};

/// Watches a run until all its processes are dead and its output is delivered, and fills in the result's
/// ending, usage and denials.
void supervise(const Sandbox& sandbox, Result& result);

} // namespace agtsbx
