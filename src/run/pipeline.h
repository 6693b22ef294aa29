#pragma once

// The one way through for every run: prepare, admit, launch, record.

#include "os/log.h"
#include "os/poll_set.h"
#include "run/reporting.h"

namespace agtsbx {

/// Runs a request to its end, whatever that is, and writes its records. It does not throw: a refusal or
/// an error is an ending too. `complaint` is an error that the caller has already found in the request.
[[nodiscard]] Result run_request(const Request& request, const Reporting& reporting, const Log& log,
                                 const std::optional<Error>& complaint = std::nullopt);

class LiveProcess;

/// The same for a live sandbox, in the process that run/live_start.h has made for it.
[[nodiscard]] Result run_live_request(const Request& request, const Reporting& reporting, const Log& log,
                                      const std::optional<Error>& complaint, LiveProcess& live);

/// Work that agtsbx does by itself for an agent. It waits in rounds to which `watch` adds, and which
/// throw if the run is killed.
using HostTask = std::function<Ending(const std::function<void(PollSet&)>& watch)>;

/// As run_request, but the task takes the sandbox's place. The request's command only names it.
[[nodiscard]] Result run_host_task(const Request& request, const Reporting& reporting, const Log& log,
                                   const HostTask& host_task);

} // namespace agtsbx
