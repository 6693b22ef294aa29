#pragma once

// What is done on the host once every process of a run is dead. All that the run left is hostile.

#include "base/log.h"
#include "plan/plan.h"

namespace agtsbx {

/// Takes away what the run made at paths that had to stay absent, and reports what it changed of those
/// that could only be watched. Each is recorded as a denial.
void undo_forbidden_files(const Plan& plan, Result& result, const Log& log);

/// Copies the regular files in the run's "out" folder to `destination`, following no link on either
/// side. Returns a complaint if not all of them arrived.
[[nodiscard]] std::optional<std::string> copy_out(const Plan& plan, int temporary,
                                                  const std::string& destination, const Log& log);

} // namespace agtsbx
