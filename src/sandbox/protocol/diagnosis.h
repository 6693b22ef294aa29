#pragma once

#include <string>

namespace agtsbx {

/// The cause and the cure when the kernel answers a new seccomp listener with EBUSY.
constexpr const char* seccomp_listener_is_taken =
    "cannot load the seccomp filter: something around agtsbx already listens to seccomp, and the kernel "
    "allows "
    "one listener; on WSL2, set networkingMode=nat under [wsl2] in %UserProfile%\\.wslconfig and run wsl "
    "--shutdown. Elsewhere, start agtsbx outside the sandbox or container that intercepts system calls";

/// Adds to a failure in building the sandbox what about this host is likely to cause it, and the cure.
[[nodiscard]] std::string explain_setup_failure(const std::string& failure, int error);

/// How to give agtsbx a cgroup on this host.
[[nodiscard]] std::string cgroup_cure();

} // namespace agtsbx
