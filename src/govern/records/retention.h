#pragma once

// What is kept beside the database, and for how long.

#include "govern/state.h"
#include "model/result.h"

namespace agtsbx {

struct Garbage {
    Strings logs;
    Strings artifacts;
    Strings homes;
};

/// What was last used before `cutoff`. A quarantined agent's is evidence, and a running one's in use, so
/// those are left out. Only names that agtsbx itself gives are considered.
[[nodiscard]] Garbage find_garbage(const State& state, const std::string& log_folder, Timestamp cutoff);

/// Removes it, and records that. Returns what could not be removed.
[[nodiscard]] Strings remove_garbage(State& state, const Garbage& garbage, Timestamp cutoff);

} // namespace agtsbx
