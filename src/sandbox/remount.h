#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// A running sandbox's user and mount namespaces.
struct MountNamespace {
    int user = -1;
    int mounts = -1;
};

/// Looks at each of the plan's paths in the running sandbox. Where a file or folder is there without its
/// mount, it is mounted on again. Returns those paths. Throws SystemError if one cannot be.
[[nodiscard]] Strings restore_mounts(const Plan& plan, const Strings& paths, MountNamespace sandbox);

} // namespace agtsbx
