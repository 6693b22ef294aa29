#pragma once

// What the guest finds out for itself in a container that Docker has made.

#include "plan/plan.h"
#include "sandbox/limits/cgroup.h"

#include <sys/resource.h>

namespace agtsbx {

/// Completes a plan with what only the inside of an image shows: its variables, and where its programs are.
/// Returns the ending for a step that is not there.
[[nodiscard]] std::optional<Ending> complete_from_image(Plan& plan);

/// The cgroup that the container is in, as far as it really holds the plan's limits.
[[nodiscard]] std::unique_ptr<Cgroup> container_cgroup(const Limits& limits);

/// As the guest reports it.
[[nodiscard]] rusage rusage_of(const Usage& usage);

} // namespace agtsbx
