#pragma once

#include "base/cancellation.h"
#include "model/limits.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

/// While it exists, whatever looks at the host's files throws Cancelled if a signal says to end, or once
/// the timeout has passed. Planning gets a timeout of its own, so that it takes no time from the command.
class PlanningGuard {
public:
    /// `signals` is null where signals are not blocked, and so end agtsbx by themselves.
    PlanningGuard(const SignalWatcher* signals, const Sourced<Limit>& timeout_ms);

private:
    CancellationScope scope_;
};

/// What --timeout says, for use before a profile has been read.
[[nodiscard]] Sourced<Limit> timeout_option(const Request& request);

} // namespace agtsbx
