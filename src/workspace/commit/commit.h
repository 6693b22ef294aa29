#pragma once

#include "workspace/layer/work_layer.h"

namespace agtsbx {

/// Takes out of the changes those that no commit makes, and returns their paths: what the runs' plans
/// protected, and what would make git run a program, in any repository.
Strings take_out_protected(Changes& changes, const WorkLayer& layer);

/// The changed paths that have also changed in the workspace since they were staged.
[[nodiscard]] Strings changed_outside(const Changes& changes);

struct CommitReport {
    std::vector<ChangedPath> applied = {};
    Strings left_out = {};
    Strings conflicts = {};       ///< If there are any, nothing was changed.
    std::string interrupted = {}; ///< Such as "the stage s", if the conflicts are with its half-done commit.
    Strings set_aside = {};       ///< Files that somebody changed after a crash, and where they are now.
};

/// Applies a layer to its workspace, with a journal in `folder`. Commits to one workspace take turns. If it
/// throws, either nothing has changed or finish_commit does the rest. The journal stays, so the caller has to
/// remove the folder.
[[nodiscard]] CommitReport commit_layer(WorkLayer& layer, const std::string& folder,
                                        const std::string& state_folder);

/// Whether the folder's commit was interrupted after it had begun to change the workspace.
[[nodiscard]] bool is_half_committed(const std::string& folder);

/// After a crash: rolls back a commit that had changed nothing, and finishes one that had begun to.
/// Returns a report if the commit is now made.
[[nodiscard]] std::optional<CommitReport> finish_commit(const std::string& folder);

} // namespace agtsbx
