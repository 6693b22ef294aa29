#pragma once

#include "policy/rules/policy.h"

namespace agtsbx {

/// Takes from `policy` all that `ceiling` does not allow as well. Both have the caller's options applied
/// already. The name and the level stay those of `policy`.
void intersect(Policy& policy, const Policy& ceiling);

} // namespace agtsbx
