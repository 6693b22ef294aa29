#pragma once

#include "model/profile.h"
#include "store/json.h"

namespace agtsbx {

/// Sets "limits" and "denied_commands", and adds where each limit came from to "origins".
void add_limits_and_commands(Json& object, const Limits& limits, const CommandRules& rules);

/// Sets "quotas", "monitors" and "kill_switches", and adds to "rules" those that the option table shows.
void add_oversight(Json& object, const Profile& profile);

[[nodiscard]] Json network_json(const Profile& profile, bool loopback);

} // namespace agtsbx
