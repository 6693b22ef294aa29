#pragma once

#include "sandbox/stdio/streams.h"
#include "sandbox/supervisor/sandbox.h"

namespace agtsbx {

struct LaunchOptions {
    SandboxOptions sandbox;
    OutputOptions output = {};
    std::string out_folder = {}; ///< Where the command's --out files go.
};

/// Starts a sandbox, runs the plan's command in it, and stops it. Fills in the result's ending, usage,
/// denials, layers and output. When it returns, every process of the command is dead. It throws only if the
/// command has not started, or the host fails. The calling process must have a single thread.
SandboxTeardown launch(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options, Result& result);

} // namespace agtsbx
