#pragma once

// The one way through: request, policy, plan, launch, record.

#include "explain/file_watch.h"
#include "os/log.h"
#include "os/poll_set.h"
#include "plan/plan.h"

namespace agtsbx {

/// How a run is reported. None of it changes what the command may do.
struct Reporting {
    std::optional<std::string> log_folder;
    std::optional<std::string> result_file;
    std::optional<std::string> output_file;
    bool capture_output = false;
    bool fail_on_denial = false;
    std::optional<std::string> run_id = {}; ///< For a caller that has to know it beforehand.
    /// Hears when the run begins to wait or to run, by the word that `agtsbx ps` has for that.
    std::function<void(const std::string&)> on_state = {};
    /// Is given what a traced command used, once it has ended. It may throw an Error.
    std::function<void(const PlannedRun&, const Footprint&, const Result&)> on_footprint = {};
};

/// Runs a request to its end, whatever that is, and writes its records. It does not throw: a refusal or
/// an error is an ending too. `complaint` is an error that the front door has found in the request.
[[nodiscard]] Result run_request(const Request& request, const Reporting& reporting, const Log& log,
                                 const std::optional<Error>& complaint = std::nullopt);

/// Work that agtsbx does by itself for an agent. It waits in rounds to which `watch` adds, and which
/// throw if the run is killed.
using HostTask = std::function<Ending(const std::function<void(PollSet&)>& watch)>;

/// As run_request, but the task takes the sandbox's place. The request's command only names it.
[[nodiscard]] Result run_host_task(const Request& request, const Reporting& reporting, const Log& log,
                                   const HostTask& host_task);

} // namespace agtsbx
