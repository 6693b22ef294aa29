#pragma once

#include "workspace/layer/comparison.h"

#include <set>

namespace agtsbx {

/// Writes that wait: a layer in overlayfs's form, with notes on what each path was before. Stages, an
/// agent's part of a session, and what a session has committed are each one of these. Its user holds a lock.
class WorkLayer {
public:
    /// Makes it if need be. `below` are the roots that it lies on, the workspace last.
    WorkLayer(std::string folder, Strings below);

    /// What is mounted for a run, of the layer in a folder.
    [[nodiscard]] static std::string files_in(const std::string& folder) { return folder + "/files"; }
    [[nodiscard]] static std::string upper_in(const std::string& folder) {
        return files_in(folder) + "/upper";
    }
    /// The layer itself, and what it lies on.
    [[nodiscard]] Strings roots() const;
    [[nodiscard]] const std::string& workspace() const { return below_.back(); }

    /// Says that a run is about to write.
    void begin_run(std::int64_t commits_seen);
    /// Adds host paths that no commit may write. It is kept by the next act that changes the layer.
    void protect(const Strings& paths);
    /// What waits in the layer. Asking has no effect on any later answer.
    [[nodiscard]] Changes changes() const;
    /// As `changes`, but it also notes what the last run's writes were based on, even if its launcher was
    /// killed. What that run left unchanged is dropped, so that it hides no later change below.
    [[nodiscard]] Changes note_writes();
    /// After a commit has moved the workspace's files away and back, which gave them new stamps.
    void restamp(const Changes& changes);

    /// Files can be shared only by layers that no run will write.
    enum class Files { shared, copied };
    /// Makes this new layer the same as another.
    void start_from(const WorkLayer& other, Files files);
    /// Lays changes over the layer. They come from `source`, and were found against what this layer shows,
    /// which is the work of so many of a session's commits.
    void take(const Changes& changes, const WorkLayer& source, std::int64_t commits_held);

    /// From the workspace.
    [[nodiscard]] const std::set<std::string>& protected_paths() const { return protected_paths_; }

private:
    [[nodiscard]] LayerContents compare() const;
    void take_note(const Change& change, std::int64_t commits_held);
    void save() const;

    std::string folder_;
    Strings below_;
    Notes notes_;
    std::set<std::string> protected_paths_;
    Moment last_run_;
    bool are_writes_noted_ = true;
};

} // namespace agtsbx
