#pragma once

// Quantities as people write them. Each parser throws InputError with the cause; its caller adds the place.

#include <cstdint>
#include <string>
#include <string_view>

namespace agtsbx {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = 1024 * kib;
constexpr std::uint64_t gib = 1024 * mib;

/// Bytes, from 4096, 512m, 512 MB, 512Mi or 1.5g. Units are binary and ignore case.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);
/// Milliseconds, from 90, 250ms, 90s, 5m, 1.5h or 30d.
[[nodiscard]] std::uint64_t parse_duration(std::string_view text);
/// Thousandths, from 0.25 or 2. Further digits are dropped, so a value is never rounded up.
[[nodiscard]] std::uint64_t parse_thousandths(std::string_view text);
[[nodiscard]] std::uint64_t parse_count(std::string_view text);

// What these print, the parsers read back as the same value.
[[nodiscard]] std::string format_size(std::uint64_t bytes);
[[nodiscard]] std::string format_duration(std::uint64_t milliseconds);
[[nodiscard]] std::string format_thousandths(std::uint64_t thousandths);
[[nodiscard]] std::string format_count(std::uint64_t count);

} // namespace agtsbx
