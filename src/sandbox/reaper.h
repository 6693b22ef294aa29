#pragma once

#include "sandbox/channel.h"
#include "sandbox/spawn.h"

namespace agtsbx {

/// How long processes have between TERM and KILL.
constexpr Milliseconds grace_period(1000);

/// Init's life once the sandbox stands: starts each step, reaps orphans, passes on the supervisor's
/// signals, and reports how the command ended. Returns when whatever is left should be killed.
void run_steps(const Plan& plan, const StartOptions& options, const Channel& channel);

} // namespace agtsbx
