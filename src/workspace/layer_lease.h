#pragma once

#include "os/fd.h"
#include "plan/plan.h"

namespace agtsbx {

/// A run's place in a stage or a session.
struct LayerLease {
    Staging staging;
    std::string layer_folder;
    std::int64_t commits_seen = 0;
    std::optional<Timestamp> ends = {};
    Fd lock = {}; ///< Empty for a preview.
};

/// The workspace that a new stage or session gets. Throws if the caller stands where there is none.
[[nodiscard]] std::string workspace_to_stage(const Request& request, const Host& host);
/// Throws unless the request is for that workspace, or from a folder in it.
void check_same_workspace(const Request& request, const Host& host, const Staging& staging);

} // namespace agtsbx
