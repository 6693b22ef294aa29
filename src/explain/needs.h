#pragma once

#include "explain/file_watch.h"

namespace agtsbx {

/// What a run turned out to need, in a profile's terms. Paths are the host's.
struct Needs {
    Strings programs; ///< By name.
    Strings program_paths;
    Strings hosts;
    WorkspaceMode workspace = WorkspaceMode::none;
    Strings read_only;
    Strings writable;
    Limits limits; ///< With headroom, but never above those that the run had.
};

[[nodiscard]] Needs needs_of(const PlannedRun& run, const Footprint& footprint, const Result& result);

} // namespace agtsbx
