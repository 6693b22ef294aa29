#pragma once

// What the notification handler needs for the calls that are no exec.

#include "plan/plan.h"
#include "sandbox/notify/blocked_thread.h"

#include <linux/seccomp.h>

namespace agtsbx {

/// The record of a system call that the filter has handed over to be refused.
[[nodiscard]] Denial denial_for_call(const seccomp_data& call, FilterVariant variant);

/// What sysinfo(2) returns, as bytes, on a machine with no more memory than the limit and no swap.
[[nodiscard]] std::string system_information(std::uint64_t memory_limit);

/// The internet address and port at a place in the caller's memory; nothing if it is another kind.
[[nodiscard]] std::optional<Destination> read_destination(BlockedThread& thread, std::uint64_t address);

} // namespace agtsbx
