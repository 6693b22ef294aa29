#pragma once

#include "store/json.h"

#include <map>

namespace agtsbx {

enum class Isolation { snapshot, read_committed, serializable };
template <>
inline constexpr std::string_view enum_words<Isolation> = "snapshot read-committed serializable";

enum class LockMode { read, write, exclusive };
template <>
inline constexpr std::string_view enum_words<LockMode> = "read write exclusive";

/// For each agent, how many of its commits are known.
using VectorClock = std::map<std::string, std::int64_t>;

struct SessionCommit {
    std::string agent;
    Timestamp time = 0;
    std::int64_t commits_seen = 0; ///< It comes after that many, and is concurrent with the others before it.
    VectorClock clock;
    std::int64_t change_count = 0;
};

struct Participant {
    std::int64_t layer = 0; ///< The number of the layer that holds its uncommitted writes.
    std::int64_t view = -1; ///< How many commits that layer lies on; -1 before its next run.
    bool may_have_written = false;
    std::string last_run_id;
};

/// A lock that is held, or one that is waited for. Both lapse.
struct IntentLock {
    std::string agent;
    std::string path; ///< From the workspace; empty for all of it.
    LockMode mode = LockMode::write;
    Timestamp expires = 0;
};

struct SessionRules {
    Isolation isolation = Isolation::snapshot;
    std::int64_t most_participants = 10;
    std::int64_t duration_ms = hour_ms;
    int least_score = 600;
};

/// All that is stored about a session, apart from its files.
struct SessionMetadata {
    std::string workspace;
    bool by_copy = false;
    bool is_closing = false;
    Timestamp created = 0;
    SessionRules rules;
    std::int64_t layers_made = 0;
    std::map<std::string, Participant> participants;
    std::vector<SessionCommit> commits;
    std::vector<IntentLock> locks;
    std::vector<IntentLock> waits;

    [[nodiscard]] Timestamp ends() const { return created + rules.duration_ms; }
    [[nodiscard]] std::int64_t head() const { return std::ssize(commits); }
    /// The clock of a commit that an agent would make now, having seen so many.
    [[nodiscard]] VectorClock clock_for(const std::string& agent, std::int64_t commits_seen) const;

    /// Other agents' locks that keep one from being granted.
    [[nodiscard]] std::vector<IntentLock> locks_against(const IntentLock& wanted) const;
    /// The agents, from the one that wants the lock back to itself, if waiting for it would never end.
    [[nodiscard]] Strings deadlock_for(const IntentLock& wanted) const;
};

/// Whether one of two paths from the workspace is, or lies in, the other.
[[nodiscard]] bool paths_overlap(const std::string& one, const std::string& other);

[[nodiscard]] Json record_of(const SessionMetadata& metadata);
/// Leaves out the locks that have lapsed.
[[nodiscard]] SessionMetadata metadata_from(const Json& record);

} // namespace agtsbx
