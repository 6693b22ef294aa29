#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// A ruleset that handles every file right that this kernel knows, and grants what the plan does, plus
/// the reopening of standard input, output and error as they are open now. Empty without Landlock.
/// The monitors of a live sandbox go on using its /proc and /dev/pts, which may not be in the tree.
[[nodiscard]] Fd make_landlock_ruleset(const Plan& plan, int processes = -1, int terminals = -1);

/// For a command of a live sandbox, on top of that: it may execute only these link-free paths and what the
/// plan lists. Empty if it may execute anything.
[[nodiscard]] Fd make_exec_ruleset(const Plan& plan, const Strings& programs);

} // namespace agtsbx
