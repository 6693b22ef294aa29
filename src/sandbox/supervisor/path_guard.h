#pragma once

#include "os/log.h"
#include "plan/plan.h"

namespace agtsbx {

/// Remembers the plan's guarded paths as they are before a run, and puts them back afterwards.
class PathGuard {
public:
    /// One file, link or folder.
    struct Entry {
        mode_t mode = 0;
        std::string content; ///< A file's bytes, or a link's target.
        bool operator==(const Entry&) const = default;
    };
    /// By path from the guarded one's parent, so a folder sorts before its entries. Empty if it is absent.
    using Snapshot = std::map<std::string, Entry>;

    /// Throws Refusal if the paths hold too much to remember.
    explicit PathGuard(const Plan& plan);

    /// For a path that has turned out not to exist.
    void add_absent(const GuardedPath& path) { paths_.emplace_back(path, Snapshot()); }

    /// Each path that the run changed is recorded as a denial.
    void undo_changes(Result& result, const Log& log) const;

private:
    std::vector<std::pair<GuardedPath, Snapshot>> paths_;
};

} // namespace agtsbx
