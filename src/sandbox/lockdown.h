#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// Takes on the sandbox's user and group. Capabilities in the new user namespace survive this.
void become_user(const Identity& identity);

/// Empties all five capability sets for good, and sets no-new-privileges. `bounding_set_too` may be
/// false only where the process has no capability to drop that set with.
void drop_privileges(bool bounding_set_too);

/// Loads the plan's seccomp filter, for this process and all that it starts. Returns the listener.
[[nodiscard]] Fd install_filter(const Plan& plan);

void install_gateway_filter();

} // namespace agtsbx
