#pragma once

#include <string_view>

namespace agtsbx {

/// In front of a file operation, this makes agtsbx the helper of live/files/helper.h.
constexpr std::string_view file_helper_argument = "--as-file-helper";

} // namespace agtsbx
