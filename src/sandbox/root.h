#pragma once

#include "sandbox/idmap.h"

namespace agtsbx {

/// Handles to parts of the sandbox's tree that the supervisor or init go on to use.
struct RootHandles {
    Fd processes; ///< The sandbox's /proc, whether or not the command is shown it.
    Fd temporary; ///< The folder that holds tmp, home, shm and out.
    Fd terminals; ///< The sandbox's /dev/pts, if it has one.
    Fd reports;   ///< The module guard's pipe, if there is one.
};

/// Adds to `mounts` a copy of each host source that it lacks. Runs in the new mount namespace, while
/// the host's tree is still there and init still has the caller's identity.
void clone_remaining_sources(const Plan& plan, OwnedMounts& mounts);

/// Builds the planned tree on an empty tmpfs, makes it the root, and lets go of the host's.
[[nodiscard]] RootHandles build_and_enter_root(const Plan& plan, OwnedMounts& mounts);

[[nodiscard]] Fd new_terminals();

} // namespace agtsbx
