#pragma once

#include <string>
#include <string_view>

namespace agtsbx {

/// The SHA-256 hash, in hexadecimal.
[[nodiscard]] std::string sha256(std::string_view bytes);

[[nodiscard]] std::string to_hex(std::string_view bytes);

} // namespace agtsbx
