#pragma once

#include "policy/result.h"

namespace agtsbx {

/// The result as one line of JSON, schema 1; `with_output` adds the captured streams.
[[nodiscard]] std::string result_json(const Result& result, bool with_output);

} // namespace agtsbx
