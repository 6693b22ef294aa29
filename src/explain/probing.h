#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// Whether a path that could not be used is one that runtimes and tools try unasked, and do without.
[[nodiscard]] bool is_routine_probe(const std::string& path, bool writes, const Plan& plan);

} // namespace agtsbx
