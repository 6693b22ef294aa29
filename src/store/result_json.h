#pragma once

#include "store/json.h"

namespace agtsbx {

/// The result as JSON, schema 1.
[[nodiscard]] Json result_object(const Result& result);
/// The same as one line; `with_output` adds the captured streams.
[[nodiscard]] std::string result_json(const Result& result, bool with_output);

} // namespace agtsbx
