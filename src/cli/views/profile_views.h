#pragma once

#include "base/json.h"
#include "model/profile.h"

namespace agtsbx {

[[nodiscard]] Json profile_json(const Profile& profile);
[[nodiscard]] std::string profile_page(const Profile& profile);
/// Says that the profile is valid, and which of its keys have no effect.
[[nodiscard]] std::string check_page(const Profile& profile);

} // namespace agtsbx
