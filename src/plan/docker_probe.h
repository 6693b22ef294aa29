#pragma once

// Finds out what a program named "docker" leads to.

#include "os/environment.h"

#include <optional>

namespace agtsbx {

/// What `docker info` tells of the daemon.
struct DockerDaemon {
    bool is_rootless = false;
    bool is_snap = false;
    bool has_cpu_quota = true;
    unsigned cpus = 0; ///< 0 if it does not say.
};

[[nodiscard]] bool is_script(const std::string& program);

/// Whether it is a script that starts Podman, like that of the package podman-docker.
[[nodiscard]] bool wraps_podman(const std::string& program, const Environment& environment);

/// Nothing if the daemon does not answer.
[[nodiscard]] std::optional<DockerDaemon> probe_docker_daemon(const std::string& program,
                                                              const Environment& environment);

/// The caller's variables tell the client where its daemon is. PATH is left out: it may lead into a
/// workspace.
[[nodiscard]] Strings engine_variables(Environment environment);

} // namespace agtsbx
