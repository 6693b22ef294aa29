#pragma once

#include <string_view>

namespace agtsbx {

/// The bytes of a file that the build put into the binary, by its base name. Empty if there is none.
[[nodiscard]] std::string_view embedded_file(std::string_view name);

} // namespace agtsbx
