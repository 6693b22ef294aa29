#pragma once

#include "policy/rules/policy.h"

namespace agtsbx {

/// Lays the request's network options over the profile, and cuts the result down to the ring and the
/// back end. Throws for an option that either forbids, or that another would leave without effect.
void apply_network_options(Policy& policy);

} // namespace agtsbx
