#pragma once

#include "run/pipeline.h"

namespace agtsbx {

// What --dry-run prints. Neither form holds the value of a variable.
[[nodiscard]] std::string preview_page(const Preview& preview);
[[nodiscard]] std::string preview_json(const Preview& preview);

} // namespace agtsbx
