#pragma once

#include <chrono>
#include <string>

namespace agtsbx {

/// Deadlines and durations use a clock that nobody can set.
using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Milliseconds = std::chrono::milliseconds;
using WallTime = std::chrono::system_clock::time_point;

/// Milliseconds since 1970, as times are stored.
using Timestamp = std::int64_t;
constexpr std::int64_t second_ms = 1000;
constexpr std::int64_t minute_ms = 60 * second_ms;
constexpr std::int64_t hour_ms = 60 * minute_ms;
constexpr std::int64_t day_ms = 24 * hour_ms;

[[nodiscard]] Timestamp timestamp_of(WallTime time);
[[nodiscard]] Timestamp timestamp_now();
/// Such as 2026-01-10T02:27:34.120Z.
[[nodiscard]] std::string iso_time(Timestamp time);

/// The timeout for poll(2) that ends at `deadline`; -1 for Instant::max().
[[nodiscard]] int poll_timeout(Instant deadline);
[[nodiscard]] double seconds_since(Instant start);

/// The time in UTC by a strftime format, followed by that many digits of the second's fraction.
[[nodiscard]] std::string format_utc(WallTime time, const char* format, int fraction_digits = 0);

} // namespace agtsbx
