#pragma once

#include <chrono>
#include <string>

namespace agtsbx {

/// Deadlines and durations use a clock that nobody can set.
using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Milliseconds = std::chrono::milliseconds;
using WallTime = std::chrono::system_clock::time_point;

/// The timeout for poll(2) that ends at `deadline`; -1 for Instant::max().
[[nodiscard]] int poll_timeout(Instant deadline);
[[nodiscard]] double seconds_since(Instant start);

/// The time in UTC by a strftime format, followed by that many digits of the second's fraction.
[[nodiscard]] std::string format_utc(WallTime time, const char* format, int fraction_digits = 0);

} // namespace agtsbx
