#pragma once

#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/sandbox.h"

namespace agtsbx {

/// The supervisor's loop. It answers for the sandbox and holds it to its limits until every process is dead
/// and the command's output is delivered. Fills in the result's ending, usage, denials and traffic.
void supervise(Sandbox& sandbox, Command& command, const SandboxOptions& options, Result& result);

} // namespace agtsbx
