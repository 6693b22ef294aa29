#pragma once

#include "base/text.h"

namespace agtsbx {

/// Makes any bytes safe to show as part of one line. Control characters, invisible or reordering
/// Unicode and bytes that are not UTF-8 become \n, \x1b or \u202e. Escaping twice changes nothing.
[[nodiscard]] std::string escape(std::string_view text);

/// An escaped excerpt in quotes, for naming a value in a message.
[[nodiscard]] std::string quote(std::string_view text);

/// Arguments on one escaped line, quoted as a shell would need them.
[[nodiscard]] std::string command_line(const Strings& arguments);

[[nodiscard]] bool is_utf8(std::string_view text);

} // namespace agtsbx
