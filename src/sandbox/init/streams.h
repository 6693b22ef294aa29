#pragma once

#include "plan/plan.h"
#include "sandbox/protocol/channel.h"
#include "sandbox/protocol/stream_setup.h"

namespace agtsbx {

/// While the host's tree is still there: a read-only way to the file that is standard input. Empty if there
/// is none.
[[nodiscard]] Fd reopen_input(const Plan& plan, StreamSetup& setup);

/// Makes the terminal if one is needed, and sets descriptors 0, 1 and 2. `terminals` is the sandbox's
/// /dev/pts, or -1.
void install_streams(const Plan& plan, const StreamSetup& setup, int terminals, Handles& handles);

} // namespace agtsbx
