#pragma once

#include "plan/plan.h"
#include "sandbox/protocol/channel.h"

namespace agtsbx {

/// How an engine is started, with the guest as the container's first process.
struct EngineCommand {
    Strings arguments;
    Strings variables = {};
    int errors = -1;                ///< A file for the engine's own complaints.
    bool removes_container = false; ///< Then it is waited for.
};

/// Init's life beside an engine: starts it, carries the standard streams, and passes on the supervisor's
/// messages and the guest's reports. Returns what the command used, if the engine has ended in good order.
[[nodiscard]] std::optional<rusage> run_engine_proxy(const Plan& plan, const EngineCommand& command,
                                                     const Channel& channel, int reports);

} // namespace agtsbx
