#pragma once

#include <string_view>

namespace agtsbx {

[[nodiscard]] std::string_view version();

} // namespace agtsbx
