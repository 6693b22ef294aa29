#pragma once

#include "os/overlay.h"
#include "store/json.h"

namespace agtsbx {

/// Enough of a path's state to tell later whether it is still the same.
struct Version {
    mode_t mode = 0; ///< 0: nothing was there.
    std::string stamp = {};
    std::string digest = {}; ///< Of a link or a small file, so that merely touching it is no change.

    [[nodiscard]] static Version of(const std::optional<Item>& item);
    /// One that nothing matches.
    [[nodiscard]] static Version lost() { return {S_IFMT}; }
    [[nodiscard]] bool is_same_as(const Version& other) const;
    [[nodiscard]] bool matches(const std::optional<Item>& item) const;
};

void to_json(Json& json, const Version& version);
void from_json(const Json& json, Version& version);

/// When a write was made.
struct Moment {
    std::int64_t time_ns = 0; ///< The start of its run.
    std::int64_t commits_seen = 0;
};

/// What a layer remembers of a path from when it was first written.
struct Note {
    Version base;
    Moment moment;
    bool masks = false; ///< It hides what the folder below it holds.
};

using Notes = std::map<std::string, Note>;

/// One difference between a layer and what lies below it.
struct Change {
    std::string path; ///< From the workspace.
    std::optional<Item> before;
    std::optional<Item> after;
    Note note;
    /// What lies below has become the same since. That may be undone again, so the layer keeps the write.
    bool is_redundant = false;

    [[nodiscard]] bool was_folder() const { return before && before->is_folder(); }
    [[nodiscard]] bool is_folder() const { return after && after->is_folder(); }
};

/// A folder comes before what is in it.
using Changes = std::vector<Change>;

[[nodiscard]] Changes without_redundant(Changes changes);
[[nodiscard]] std::vector<ChangedPath> changed_paths(const Changes& changes);

/// The range of a map or set of paths that lies beneath a folder.
template <typename Paths>
[[nodiscard]] auto entries_beneath(const Paths& paths, const std::string& folder) {
    return std::pair(paths.lower_bound(folder + '/'), paths.lower_bound(folder + char{'/' + 1}));
}

/// For each path that a commit writes, whether it is a folder afterwards.
using WrittenPaths = std::map<std::string, bool>;
/// Whether a change and that commit cannot both hold. Both may make one folder, and fill it differently.
[[nodiscard]] bool collides(const Change& change, const WrittenPaths& written);

/// The type, and the permissions that a commit carries over. No set-id bit is among them.
[[nodiscard]] mode_t plain_mode(const FileStatus& status);
[[nodiscard]] std::string stamp_of(const FileStatus& status);
/// Moving a file, or another link to it, changes only its ctime.
[[nodiscard]] std::string stamp_but_ctime(FileStatus status);
/// For two files or links.
[[nodiscard]] bool have_same_content(const Item& one, const Item& other);

} // namespace agtsbx
