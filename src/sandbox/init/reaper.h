#pragma once

#include "sandbox/init/spawn.h"
#include "sandbox/protocol/channel.h"

namespace agtsbx {

/// Init's life once the sandbox stands: starts each step, reaps orphans, passes on the supervisor's
/// signals, and reports how the command ended. Returns when whatever is left should be killed.
void run_steps(const Plan& plan, const StartOptions& options, const Channel& channel);

} // namespace agtsbx
