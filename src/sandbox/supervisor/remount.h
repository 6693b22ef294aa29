#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// A running sandbox's user and mount namespaces.
struct MountNamespace {
    int user = -1;
    int mounts = -1;
};

struct MountCheck {
    Strings restored; ///< A file or folder was there without its mount.
    Strings missing;  ///< Their folder is there, and they are not.
};

/// Looks at each of the plan's paths in the running sandbox, and mounts again what has lost its mount. Throws
/// SystemError if one cannot be.
[[nodiscard]] MountCheck restore_mounts(const Plan& plan, const Strings& paths, MountNamespace sandbox);

} // namespace agtsbx
