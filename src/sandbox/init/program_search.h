#pragma once

#include "model/result.h"
#include "plan/command_plan.h"

namespace agtsbx {

// How a monitor finds a step's program. It does inside a live sandbox what plan/exec/ does for a run.

struct FoundProgram {
    Step step = {};
    Strings files =
        {}; ///< For Landlock, if it restricts execs: the program, its interpreters and the loader.
    bool is_shell = false;
    /// Set if it is missing or denied.
    std::optional<Ending> obstacle = {};
    std::optional<Denial> denial = {};
};

/// Relative paths start in the current folder.
[[nodiscard]] FoundProgram search_program(const Plan& plan, const CommandPlan& command, const Step& step);

} // namespace agtsbx
