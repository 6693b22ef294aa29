#pragma once

#include "plan/plan.h"

namespace agtsbx {

struct StartOptions {
    Fd landlock_ruleset;
    bool has_terminal = false;
    bool no_cpu_cgroup = false;                  ///< The CPU share is then a budget, spent at a low priority.
    std::optional<Environment> environment = {}; ///< In place of the plan's.
    bool inherits_growth_filter = false;
};

struct Spawned {
    pid_t pid = -1;
    int exec_error = 0; ///< If not 0, the process has ended without running the program.
};

/// Loads the filter for --max-file-size into this process, so that its steps need not each load their own.
void install_growth_filter(const Plan& plan);

/// Starts one step as a child of init, with the plan's environment and per-process limits. Throws
/// SystemError if a protection cannot be applied.
[[nodiscard]] Spawned spawn_step(const Plan& plan, const Step& step, const StartOptions& options);

/// As spawn_step, but this process becomes the step. Returns the errno of an exec that failed.
[[nodiscard]] int exec_step(const Plan& plan, const Step& step, const StartOptions& options);

} // namespace agtsbx
