#pragma once

#include "control/sandbox_registry.h"
#include "os/log.h"
#include "run/reporting.h"

namespace agtsbx {

struct LiveOptions {
    /// The sandbox stops when this process ends. 0 is none.
    pid_t owner = 0;
    bool is_served = false;
};

/// The sandbox if it is ready. Otherwise the result of a run that never started.
struct LiveStart {
    std::optional<SandboxRecord> sandbox;
    Ending ending = {};
    std::string result_json = {};
};

/// A name that no other sandbox has.
[[nodiscard]] std::string new_sandbox_name();

/// Forks the supervisor of a live sandbox, and waits until that is ready or has been refused. The request has
/// a `live_name`, and no job. Until then the supervisor writes to this process's standard error, calls
/// `reporting.on_state`, and is cancelled if this process ends. The caller must have no database open.
[[nodiscard]] LiveStart start_live_sandbox(const Request& request, const Reporting& reporting, const Log& log,
                                           const LiveOptions& options,
                                           const std::optional<Error>& complaint = std::nullopt);

} // namespace agtsbx
