#include "sandbox/supervisor/path_guard.h"

#include "base/paths.h"
#include "base/units.h"
#include "os/untrusted_files.h"

namespace agtsbx {
namespace {

using Snapshot = PathGuard::Snapshot;

constexpr std::size_t most_bytes = 64 * mib;

/// Returns false if the tree needs more than `room`, or cannot be read.
bool add_tree(Snapshot& snapshot, int parent, const std::string& path, std::size_t& room) {
    constexpr std::size_t entry_cost = 4 * kib;
    const std::optional<FileStatus> status = link_status_of(path, parent);
    if (!status) {
        return errno == ENOENT;
    }
    const std::size_t cost = entry_cost + static_cast<std::size_t>(status->st_size);
    const Fd opened = S_ISREG(status->st_mode) ? open_without_links(path, O_RDONLY, parent) : Fd();
    if (cost > room || (S_ISREG(status->st_mode) && !opened)) {
        return false;
    }
    room -= cost;
    snapshot[path] = {status->st_mode,
                      opened ? read_up_to(opened.get(), cost) : read_link(path, parent).value_or("")};
    return !S_ISDIR(status->st_mode) ||
           std::ranges::all_of(list_folder(path, parent), [&](const FolderEntry& entry) {
               return add_tree(snapshot, parent, path + "/" + entry.name, room);
           });
}

std::optional<Snapshot> snapshot_of(const std::string& path, std::size_t& room) {
    Snapshot snapshot;
    const Fd parent = reach_folder(parent_of(path));
    const bool whole = parent ? add_tree(snapshot, parent.get(), name_of(path), room) : errno == ENOENT;
    return whole ? std::optional(snapshot) : std::nullopt;
}

/// Takes away the path, or what stands in place of one of its folders. Says what it did, if anything.
/// With `keep`, nothing is removed: the change may have been the user's own, made meanwhile.
std::string take_away(const std::string& path, bool keep) {
    const Fd folder = reach_folder(parent_of(path));
    if (!folder) {
        return errno == ELOOP || (errno == ENOTDIR && keep) ? take_away(parent_of(path), keep) : "";
    }
    const std::string name = name_of(path);
    if (!link_status_of(name, folder.get())) {
        return "";
    }
    // Renamed first: that takes it away from git even if it is too deep a tree to remove.
    const std::string aside =
        fmt::format("{}.agtsbx-refused-{}", name, Clock::now().time_since_epoch().count());
    check(renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()), "move it aside");
    // Anything else may be the user's own work, or their git's, made during the run.
    if (keep || name != "commondir" || !remove_tree(folder.get(), aside)) {
        return fmt::format("moved aside, as {}, {}", aside, path);
    }
    return "removed " + path;
}

void write_tree(const Snapshot& snapshot, int parent) {
    for (const auto& [path, entry] : snapshot) {
        if (S_ISDIR(entry.mode)) {
            check(mkdirat(parent, path.c_str(), S_IRWXU), "make {}", path);
        } else if (S_ISLNK(entry.mode)) {
            check(symlinkat(entry.content.c_str(), parent, path.c_str()), "make {}", path);
        } else {
            create_file(parent, path, entry.content, S_IRUSR);
        }
    }
    for (const auto& [path, entry] : snapshot) {
        check(S_ISLNK(entry.mode) ? 0 : fchmodat(parent, path.c_str(), entry.mode & 07777, 0),
              "set the mode of {}", path);
    }
}

/// Says what it did; nothing if the path is as it was.
std::string put_back(const std::string& path, const Snapshot& before) {
    if (before.empty()) {
        return take_away(path, false);
    }
    if (std::size_t room = most_bytes; snapshot_of(path, room) == before) {
        return "";
    }
    const std::string removal = take_away(path, true);
    write_tree(before, open_or_make_folder(parent_of(path)).get());
    return removal.empty() ? "put back " + path : "put back the old one, and " + removal;
}

} // namespace

PathGuard::PathGuard(const Plan& plan) {
    std::size_t room = most_bytes;
    for (const GuardedPath& guarded : plan.guarded_paths) {
        std::optional<Snapshot> snapshot = guarded.exists ? snapshot_of(guarded.path, room) : Snapshot();
        if (!snapshot) {
            throw Refusal(Reason::backend_unsupported,
                          "{} could not be put back after the run: it is unreadable, or larger than {}",
                          guarded.path, format_size(most_bytes));
        }
        paths_.emplace_back(guarded, std::move(*snapshot));
    }
}

void PathGuard::undo_changes(Result& result, const Log& log) const {
    for (const auto& [guarded, before] : paths_) {
        std::string report;
        try {
            report = put_back(guarded.path, before);
        } catch (const SystemError& error) {
            report = fmt::format("COULD NOT UNDO ({}) {}", error.what(), guarded.path);
        }
        if (!report.empty()) {
            result.denials.push_back({DenialKind::path, guarded.path, {}, {"", guarded.rule}, ""});
            log.error(fmt::format("{}, which was written during the run: {}", report, guarded.rule));
        }
    }
}

} // namespace agtsbx
