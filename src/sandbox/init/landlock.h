#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// A ruleset that handles every file right that this kernel knows, and grants what the plan does, plus
/// the reopening of standard input, output and error as they are open now. Empty without Landlock.
[[nodiscard]] Fd make_landlock_ruleset(const Plan& plan);

} // namespace agtsbx
