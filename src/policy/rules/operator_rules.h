#pragma once

// What the configuration asks of a run.

#include "policy/rules/policy.h"

namespace agtsbx {

/// Looks up the request's action. Throws RingBreach if it is above the ring, and Refusal if a list
/// forbids it.
void apply_action(Policy& policy, const Config& config);

/// Lays the lists of commands over the profile, after the options, so that none can lift them.
void apply_command_lists(Policy& policy, const Config& config);

} // namespace agtsbx
