#pragma once

#include "base/text.h"

#include <array>

namespace agtsbx {

/// A way to make a sandbox. Other code asks what it can do, and not its name.
struct Backend {
    std::string_view name;
    /// The command is in namespaces. Without them it sees the host's file tree, processes and network, and
    /// only Landlock and seccomp restrict it.
    bool has_namespaces = false;
    /// Init builds the planned file tree, in namespaces of agtsbx's own.
    bool builds_root = false;
    /// Another program starts the command; see backend/engines.h.
    bool is_engine = false;
    /// That program makes a container from an image, and owns its cgroup, its users and its processes.
    bool has_image = false;
    std::string_view default_runtime = {}; ///< For an engine that is given a finished root.
    bool needs_gvisor = false;

    /// Init itself starts the command in the root that it built, so agtsbx can trace it, and mount there
    /// later.
    [[nodiscard]] constexpr bool is_native() const { return builds_root && !is_engine; }
    bool operator==(const Backend&) const = default;
};

namespace backends {

constexpr Backend native{.name = "native", .has_namespaces = true, .builds_root = true};
constexpr Backend landlock{.name = "landlock"};
constexpr Backend oci{
    .name = "oci", .has_namespaces = true, .builds_root = true, .is_engine = true, .default_runtime = "runc"};
constexpr Backend gvisor{.name = "gvisor",
                         .has_namespaces = true,
                         .builds_root = true,
                         .is_engine = true,
                         .default_runtime = "runsc",
                         .needs_gvisor = true};
constexpr Backend docker{.name = "docker", .has_namespaces = true, .is_engine = true, .has_image = true};

inline constexpr std::array all = {native, landlock, oci, gvisor, docker};

} // namespace backends

[[nodiscard]] Strings backend_names();
/// Throws InputError, which lists the names.
[[nodiscard]] Backend parse_backend(std::string_view text);

} // namespace agtsbx
