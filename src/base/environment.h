#pragma once

#include <map>
#include <string>

namespace agtsbx {

using Environment = std::map<std::string, std::string>;

[[nodiscard]] Environment current_environment();

/// The variable's value; empty if it is not set.
[[nodiscard]] std::string value_of(const Environment& environment, const std::string& name);

} // namespace agtsbx
