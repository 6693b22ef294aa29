#pragma once

#include "model/result.h"
#include "sandbox/protocol/channel.h"

namespace agtsbx {

/// How a command ended by itself. A signal that the caller asked for gets no message.
[[nodiscard]] Ending ending_for_status(int status, bool was_asked_for);

[[nodiscard]] Ending ending_for_exec_failure(const Message& message);

} // namespace agtsbx
