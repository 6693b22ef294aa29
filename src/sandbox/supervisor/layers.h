#pragma once

#include "plan/plan.h"
#include "sandbox/limits/cgroup.h"

namespace agtsbx {

/// What each layer does for a run of this plan with such a cgroup.
[[nodiscard]] std::vector<LayerState> layers_of(const Plan& plan, const CgroupAbilities& cgroup);

/// Throws Refusal if a layer that --require names is not enforced.
void require_layers(const Plan& plan, const std::vector<LayerState>& layers);

} // namespace agtsbx
