#pragma once

#include "workspace/commit/commit.h"
#include "workspace/layer_lease.h"
#include "workspace/session/metadata.h"

namespace agtsbx {

struct Conflict {
    std::string path;
    std::string other_agent;
    std::int64_t commit = 0;
};

enum class Preference { none, mine, theirs };

struct SessionCommitReport {
    std::vector<ChangedPath> applied = {};
    std::vector<Conflict> conflicts = {};
    bool is_made = false; ///< False if conflicts were left to the caller.
};

struct Closing {
    CommitReport commit = {};
    Strings stages = {}; ///< Where the work is that was not applied.
};

/// A workspace that several agents share. Each has a layer of its own, which lies on the state that some
/// number of commits had made. An object holds the session's lock for as long as it lives, so it is kept
/// briefly. An agent's lock is held by its run, and is never waited for under the session's.
class Session {
public:
    /// Throws InputError if there is none.
    Session(const std::string& state_folder, std::string name);
    [[nodiscard]] static Session create(const std::string& state_folder, const std::string& name,
                                        const std::string& workspace, const SessionRules& rules);
    [[nodiscard]] static Strings names(const std::string& state_folder);

    [[nodiscard]] const SessionMetadata& metadata() const { return metadata_; }
    [[nodiscard]] const std::string& folder() const { return folder_; }
    /// Empty if the agent has a run under way.
    [[nodiscard]] Fd try_lock_agent(const std::string& agent) const;

    /// Throws Refusal if the agent may not take part. `enter` also adds it, and fixes its view.
    [[nodiscard]] LayerLease peek(const Agent& agent) const;
    [[nodiscard]] LayerLease enter(const Agent& agent, const std::string& run_id, bool wants_to_write);

    // These need the agent's lock.
    /// Nothing if the agent has made no run since its last commit.
    [[nodiscard]] std::optional<WorkLayer> uncommitted_layer(const std::string& agent) const;
    [[nodiscard]] Changes uncommitted(const std::string& agent) const;
    /// Throws Refusal if another agent has locked a path.
    [[nodiscard]] SessionCommitReport commit(const Agent& agent, Preference preference);
    void discard(const std::string& agent);

    /// Grants the lock, or returns one that is in its way. With `waits`, that is noted for a moment, and
    /// a wait that would deadlock is a Refusal.
    [[nodiscard]] std::optional<IntentLock> lock(const Agent& agent, const IntentLock& wanted, bool waits);
    /// Without a path, all of the agent's. Returns how many there were.
    std::size_t unlock(const std::string& agent, const std::optional<std::string>& path);

    /// While it is closing, no run enters.
    void set_closing(bool is_closing);
    /// Needs every agent's lock. The session is gone afterwards, unless there are conflicts.
    [[nodiscard]] Closing close(bool apply, const Strings& protected_paths);

private:
    Session(const std::string& state_folder, std::string name, const SessionMetadata* new_metadata);

    void check_admission(const Agent& agent, bool needs_time_left) const;
    Participant& join(const std::string& agent);
    void reset_participant(Participant& participant);
    [[nodiscard]] std::string layer_folder(std::int64_t number) const;
    [[nodiscard]] std::string state_folder(std::int64_t commits) const;
    [[nodiscard]] Strings roots_at(std::int64_t commits) const;
    [[nodiscard]] WorkLayer layer_of(const Participant& participant) const;
    [[nodiscard]] std::string other_writer(const std::string& agent) const;
    [[nodiscard]] std::vector<Conflict> conflicts_in(const Changes& changes) const;
    void add_commit(const std::string& agent, const Changes& changes, const WorkLayer& source);
    [[nodiscard]] std::string keep_as_stage(const std::string& suffix, const Changes& changes,
                                            const WorkLayer& source, std::int64_t on_commits = 0) const;
    void save();

    std::string state_folder_;
    std::string name_;
    std::string folder_;
    Fd lock_;
    SessionMetadata metadata_;
};

} // namespace agtsbx
