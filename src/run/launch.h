#pragma once

// The third step of a run: the sandbox, with all that follows it from outside.

#include "run/live_process.h"
#include "run/run_resources.h"
#include "sandbox/supervisor/launch.h"

namespace agtsbx {

/// Runs the planned command to its end, and fills in the result. It uses up the prepared mounts. Returns the
/// sandbox if the kernel is still dismantling it. `live` is null unless the sandbox is a live one.
[[nodiscard]] std::optional<SandboxTeardown> launch_run(Prepared& prepared, RunResources& resources,
                                                        Governor& governor, const Reporting& reporting,
                                                        const Log& log, Result& result, LiveProcess* live);

} // namespace agtsbx
