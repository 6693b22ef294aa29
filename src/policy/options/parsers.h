#pragma once

// The values that only an option can have. Each function throws InputError.

#include "model/request.h"

namespace agtsbx {

/// PATH or PATH:DEST. A path that exists is taken whole, so that one with a colon in its name can be given.
[[nodiscard]] NamedPath parse_named_path(const std::string& text, bool writable, const char* option);
/// HOST:DEST, with ":ro" or ":rw" if wanted.
[[nodiscard]] NamedPath parse_volume(const std::string& text);
/// NAME, PREFIX_* or NAME=VALUE.
[[nodiscard]] VariableRequest parse_variable(const std::string& text);
/// At least one item.
[[nodiscard]] Strings comma_separated(const std::string& text);

} // namespace agtsbx
