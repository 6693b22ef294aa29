#pragma once

// What one agent, and all together, may hold in `serve`. docs/server.md states the same figures.

#include "base/units.h"

namespace agtsbx {

/// How much of something is held.
struct Holding {
    std::size_t by_agent = 0;
    std::size_t by_all = 0;

    void add(std::size_t amount, bool is_agents_own) {
        by_agent += is_agents_own ? amount : 0;
        by_all += amount;
    }
};

/// The work that is under way: runs, and requests to live sandboxes.
struct Load {
    Holding jobs;
    Holding request_bytes;
};

struct Bound {
    std::size_t per_agent;
    std::size_t in_all;
    /// An agent that holds less is served even when the total is reached, so others cannot lock it out.
    std::size_t guaranteed = 1;

    [[nodiscard]] bool allows_more(const Holding& held) const {
        return held.by_agent < guaranteed || (held.by_agent < per_agent && held.by_all < in_all);
    }
};

/// A request or an answer of up to this size is never refused for lack of memory.
constexpr std::size_t small_message_bytes = 64 * kib;

/// Requests that are being received, and answers that the client has not read.
constexpr Bound bytes_in_transit{64 * mib, 256 * mib};
/// The requests of the runs that are under way or waiting, which their supervisors keep.
constexpr Bound bytes_submitted{64 * mib, 256 * mib};
/// Results that are kept for GET.
constexpr Bound bytes_kept{64 * mib, 256 * mib};
constexpr std::size_t results_kept_per_agent = 1000;
constexpr int streams_per_agent = 16;

// Each connection and each run takes a file descriptor, so these two shrink with a low limit on open files.
[[nodiscard]] Bound bound_on_connections(std::size_t open_files);
[[nodiscard]] Bound bound_on_runs(std::size_t open_files);
/// How many files this process may have open.
[[nodiscard]] std::size_t open_file_limit();

} // namespace agtsbx
