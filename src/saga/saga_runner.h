#pragma once

#include "saga/step_task.h"

namespace agtsbx {

/// Takes a saga from where its journal stands to an end. Returns the signal that interrupted it, if one
/// did; it can then be resumed. The process must have no database open.
[[nodiscard]] std::optional<int> run_saga_to_end(SagaContext& context);

} // namespace agtsbx
