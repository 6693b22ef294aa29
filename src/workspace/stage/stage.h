#pragma once

#include "workspace/commit/commit.h"
#include "workspace/layer_lease.h"

namespace agtsbx {

/// A named layer over one workspace.
class Stage {
public:
    Stage(const std::string& state_folder, std::string name);
    [[nodiscard]] static Strings names(const std::string& state_folder);

    /// Everything but `exists`, `record` and `peek` needs the lock. False if another process holds it.
    [[nodiscard]] bool try_lock();
    [[nodiscard]] bool exists() const { return !record().is_null(); }
    /// "workspace", "created" and "by_copy"; null if there is no such stage.
    [[nodiscard]] Json record() const;
    [[nodiscard]] bool has_unfinished_commit() const;
    [[nodiscard]] const std::string& folder() const { return folder_; }

    void create(const std::string& workspace);
    [[nodiscard]] WorkLayer layer() const;
    /// Where a run would work, whether or not the stage exists.
    [[nodiscard]] LayerLease peek(const Request& request, const Host& host) const;
    /// Makes the stage if need be, and hands over the lock.
    [[nodiscard]] LayerLease enter(const Request& request, const Host& host);

    /// The stage is gone afterwards, unless there are conflicts.
    [[nodiscard]] CommitReport commit(const Strings& protected_paths);
    /// As finish_commit. The stage is gone if it returns a report.
    [[nodiscard]] std::optional<CommitReport> recover();
    void discard();

private:
    std::string state_folder_;
    std::string name_;
    std::string folder_;
    std::string lock_path_;
    Fd lock_;
};

} // namespace agtsbx
