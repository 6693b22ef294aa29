#pragma once

#include "sandbox/supervisor/remount.h"
#include "sandbox/supervisor/run_observer.h"

#include <set>

namespace agtsbx {

/// agtsbx hides or protects a host's file by mounting over it. When the host replaces that file, as git and
/// most editors do to save one, the kernel drops the mount. This notices, mounts it again, and records the
/// gap. Another engine's mounts are out of reach, so there it ends the run instead.
class MountWatcher : public RunObserver {
public:
    /// Init must not have closed itself to other processes yet.
    MountWatcher(const Plan& plan, pid_t init, int user_namespace);

    void watch(PollSet& round, const RunControls& controls) override;
    void run_is_over(const RunControls& controls) override;

    [[nodiscard]] std::vector<ProtectionGap> gaps() const;
    /// Protected paths that the host removed. The command could make its own there, for there was nothing to
    /// mount on.
    [[nodiscard]] std::vector<GuardedPath> removed_paths() const;

private:
    void find_mounts();
    /// Returns whether every folder that exists is watched.
    bool renew_watches();
    /// The host paths that have been replaced since the last call.
    [[nodiscard]] Strings read_events();
    void take_events(const RunControls& controls);
    void restore(const RunControls& controls);
    void note_missing(const Strings& places, const RunControls& controls);
    void note_replacement(const std::string& place, const RunControls& controls);
    void count_gap(const std::string& place, bool is_restored);

    const Plan& plan_;
    int user_namespace_;
    Fd mount_namespace_; ///< Empty under another engine.
    Fd events_;
    std::map<std::string, std::string> host_paths_;                ///< By the mount's place inside.
    std::map<std::string, std::set<std::string>> names_by_folder_; ///< Those on the way to a mount.
    std::map<int, std::set<std::string>> folders_by_watch_;
    std::map<std::string, ProtectionGap> gaps_;
    std::map<std::string, Instant> missing_since_;
    std::set<std::string> removed_;
    std::optional<Instant> next_check_;
};

} // namespace agtsbx
