#pragma once

// A plan as the config.json of the OCI runtime specification.

#include "backend/layout.h"
#include "base/json.h"

namespace agtsbx {

/// Stands alone: the runtime holds the limits and the filter, and starts the command itself. The layout's
/// files are in `folder`.
[[nodiscard]] Json exported_oci_config(const Plan& plan, const Layout& layout, const std::string& folder);

/// For a tree that init has built, in init's namespaces and cgroup. The runtime starts the guest.
[[nodiscard]] Json guest_oci_config(const Plan& plan);

/// Whether this host's cgroups have I/O weights. A runtime fails on one that it cannot set.
[[nodiscard]] bool host_has_io_weights();

} // namespace agtsbx
