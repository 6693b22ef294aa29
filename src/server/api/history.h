#pragma once

// What the audit trail tells the server. One call looks at a bounded number of events, so that it cannot hold
// up other clients.

#include "govern/state.h"

namespace agtsbx {

/// One call stops at whichever of these it reaches first.
struct PageSize {
    std::size_t events = SIZE_MAX;
    std::size_t bytes = 8U << 20U;
    std::int64_t looked_at = 50'000; ///< Events, whether they match or not.
};

/// The events after that number, oldest first. Sets `after` to how far it has looked.
[[nodiscard]] Strings events_after(const State& state, const EventFilter& filter, std::int64_t& after,
                                   const PageSize& most);

/// The latest, oldest first.
[[nodiscard]] Json latest_events(const State& state, const EventFilter& filter, std::size_t limit);

/// The runs under way and the latest that have ended, from any front door, newest first. They have no output.
[[nodiscard]] Json latest_runs(const State& state, const EventFilter& filter, std::size_t limit);

} // namespace agtsbx
