#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// Makes the sandbox's network namespace, owned by init's user namespace. It is the slowest of them to
/// make, so the supervisor does it while init builds the root.
[[nodiscard]] Fd make_network_namespace(const Plan& plan, const Fd& user_namespace);

} // namespace agtsbx
