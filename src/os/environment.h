#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace agtsbx {

using Environment = std::map<std::string, std::string>;

[[nodiscard]] Environment current_environment();

/// NAME=VALUE for each.
[[nodiscard]] Strings assignments_in(const Environment& environment);

/// The variable's value; empty if it is not set.
[[nodiscard]] std::string value_of(const Environment& environment, const std::string& name);

} // namespace agtsbx
