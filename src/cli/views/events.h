#pragma once

#include "cli/console.h"

namespace agtsbx {

/// Prints the events that match, oldest first: each as its own line of JSON, or as a line for people.
void print_events(Console& console, const EventFilter& filter, std::int64_t first = 0,
                  std::int64_t last = INT64_MAX - 1);

/// The number of the first of the latest `count` events that match, up to `end`.
[[nodiscard]] std::int64_t start_of_last(const Database& database, const EventFilter& filter,
                                         std::uint64_t count, std::int64_t end);

} // namespace agtsbx
