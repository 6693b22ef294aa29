#pragma once

#include "base/json.h"
#include "seccomp/variant.h"

namespace agtsbx {

// Filters in the format that Docker and the OCI runtime specification share.

/// The allowlist less the guards. Nothing is reported, so a refusal is only an error.
[[nodiscard]] Json docker_profile(FilterVariant variant);

/// For an engine to put around a guest that loads the real filter. It lets through what that one reports,
/// because an outer refusal would keep the attempt from being recorded.
[[nodiscard]] Json envelope_profile(bool has_custom_allowlist);

} // namespace agtsbx
