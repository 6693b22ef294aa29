#pragma once

#include "model/profile.h"
#include "policy/yaml/setting.h"

namespace agtsbx {

/// Every key that a profile may hold, in the order in which one file's keys take effect.
[[nodiscard]] const Strings& profile_key_names();

/// Lays one file's settings over a profile: scalars replace, lists add.
void apply_settings(Profile& profile, const std::vector<Setting>& settings, const std::string& home);

} // namespace agtsbx
