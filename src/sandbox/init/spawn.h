#pragma once

#include "plan/plan.h"

namespace agtsbx {

struct StartOptions {
    Fd landlock_ruleset;
    bool has_terminal = false;
    bool no_cpu_cgroup = false;                  ///< The CPU share is then a budget, spent at a low priority.
    std::optional<Environment> environment = {}; ///< In place of the plan's.
};

struct Spawned {
    pid_t pid = -1;
    int exec_error = 0; ///< If not 0, the process has ended without running the program.
};

/// Starts one step as a child of init, with the plan's environment and per-process limits. Throws
/// SystemError if a protection cannot be applied.
[[nodiscard]] Spawned spawn_step(const Plan& plan, const Step& step, const StartOptions& options);

/// As spawn_step, but this process becomes the step. Returns the errno of an exec that failed.
[[nodiscard]] int exec_step(const Plan& plan, const Step& step, const StartOptions& options);

} // namespace agtsbx
