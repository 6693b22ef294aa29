#pragma once

#include "model/result.h"
#include "sandbox/protocol/channel.h"

namespace agtsbx {

/// How a command ended by itself. A signal that the caller asked for gets no message.
[[nodiscard]] Ending ending_for_status(int status, bool was_asked_for);

[[nodiscard]] Ending ending_for_exec_failure(const Message& message);

/// Nothing unless the denial sets off a kill switch.
[[nodiscard]] std::optional<Ending> ending_for_denial(const Denial& denial, const Monitoring& monitoring);

/// For when the supervisor itself cannot go on.
[[nodiscard]] Ending ending_for_supervisor_failure(const Error& error);

[[nodiscard]] Ending ending_for_lost_init();

/// Its peak memory is that of the largest process.
[[nodiscard]] Usage usage_in(const rusage& reaped);

} // namespace agtsbx
