#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// A ruleset that handles every file right that this kernel knows, and grants what the plan does, plus
/// the reopening of standard input, output and error as they are open now. Empty without Landlock.
/// `own_mounts` are those that init goes on using, and that may not be in the tree.
[[nodiscard]] Fd make_landlock_ruleset(const Plan& plan, const std::vector<int>& own_mounts = {});

/// For a command of a live sandbox, on top of that: it may execute only these link-free paths and what the
/// plan lists. Empty if it may execute anything.
[[nodiscard]] Fd make_exec_ruleset(const Plan& plan, const Strings& programs);

} // namespace agtsbx
