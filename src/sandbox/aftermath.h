#pragma once

// What is done on the host once every process of a run is dead. All that the run left is hostile.

#include "base/log.h"
#include "plan/plan.h"

namespace agtsbx {

/// Removes what the run made at paths that had to stay absent, and records each as a denial.
void undo_forbidden_files(const Plan& plan, Result& result, const Log& log);

/// Copies the regular files in the run's "out" folder to `destination`, following no link on either
/// side. Returns a complaint if not all of them arrived.
[[nodiscard]] std::optional<std::string> copy_out(const Plan& plan, int temporary, int destination,
                                                  const Log& log);

} // namespace agtsbx
