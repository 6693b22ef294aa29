#pragma once

#include "sandbox/protocol/sources.h"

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

/// Without a mount namespace there is no root to build. These lead to the host's /proc and the run's folder.
[[nodiscard]] RootHandles open_host_handles(const Plan& plan);

/// Where an OCI runtime finds its bundle, and keeps its state.
constexpr const char* bundle_folder = "/run";

/// Builds the planned tree as the bundle's "rootfs". The host's stays, read-only, for the runtime to start
/// from.
[[nodiscard]] RootHandles build_root_in_bundle(const Plan& plan, OwnedMounts& mounts);

/// Within a finished sandbox: a detached copy of the shim or generated file that the plan has at a path, or
/// else of something that cannot be opened.
[[nodiscard]] Fd clone_cover(const Plan& plan, const std::string& path, bool on_folder);

[[nodiscard]] Fd new_terminals();

} // namespace agtsbx
