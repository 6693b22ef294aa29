#pragma once

#include "control/sandbox_call.h"
#include "os/log.h"

namespace agtsbx {

struct AttachedEnd {
    CommandEnd end;
    bool was_announced = false;           ///< The ending's message has been printed as a denial.
    bool was_interrupted = false;         ///< Ctrl-C reached this process, and the command died of it.
    std::optional<std::string> loss = {}; ///< Why some output could not be written.
};

/// Runs a command in a live sandbox with this process's standard streams, terminal and signals, as a run
/// would. `output_copy` is a file that also gets all the output, or -1. Throws Error if the sandbox cannot be
/// reached, and InputError for a stream that must not be passed on.
[[nodiscard]] AttachedEnd run_attached(const std::string& state_folder, const SandboxRecord& sandbox,
                                       CommandRequest request, int output_copy);

/// Prints what there is to say of the end, and returns the exit status.
[[nodiscard]] int report_attached_end(const AttachedEnd& attached, const Log& log);

} // namespace agtsbx
