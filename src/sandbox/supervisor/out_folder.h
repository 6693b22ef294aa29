#pragma once

#include "os/log.h"
#include "plan/plan.h"

namespace agtsbx {

/// Copies the regular files in the run's "out" folder to `destination`, following no link on either
/// side. Returns a complaint if not all of them arrived.
[[nodiscard]] std::optional<std::string> copy_out(const Plan& plan, int temporary,
                                                  const std::string& destination, const Log& log);

} // namespace agtsbx
