#pragma once

// What one row of the option table does to a policy, in the order in which the steps are taken.

#include "policy/options/option_row.h"
#include "policy/rules/policy.h"

namespace agtsbx {

/// Takes the option out of the request if the ring forbids it.
void drop_beyond_ring(const OptionRow& row, Request& request, Ring ring);

/// Throws RingBreach if the request has the option and the ring forbids it.
void refuse_beyond_ring(const OptionRow& row, const Request& request, Ring ring);

/// Lays the option over the profile's value of its rule, and cuts that down to the ring.
void apply_rule(const OptionRow& row, Policy& policy);

/// Takes the value that a request to a server asks for. Throws BeyondCeiling if that allows more.
void narrow_rule(const OptionRow& row, Profile& profile, const Narrowing& wanted);

} // namespace agtsbx
