#pragma once

#include "sandbox/stdio/streams.h"
#include "sandbox/supervisor/path_guard.h"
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

/// Follows a sandbox until every process in it is dead. Returns a complaint if output was lost.
using Supervision = std::function<std::optional<std::string>(Sandbox&, const PathGuard&)>;

/// As launch, for a caller that supervises the sandbox in its own way. Init inherits `streams`.
SandboxTeardown launch_with(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options,
                            StreamSetup& streams, const Supervision& supervision, Result& result);

} // namespace agtsbx
