#include "workspace/commit/writer.h"

#include "base/paths.h"
#include "base/random.h"
#include "workspace/layer/disk.h"

#include <cstdio>

namespace agtsbx {

CommitWriter::CommitWriter(const CommitJournal& journal)
    : journal_(journal), root_(check(open_without_links(journal.workspace, O_RDONLY | O_DIRECTORY).release(),
                                     "open {}", journal.workspace)) {
    for (const JournalEntry& entry : journal.entries) {
        if (S_ISDIR(entry.base.mode) && !S_ISDIR(entry.mode)) {
            removed_folders_.insert(entry.path);
        }
    }
}

void CommitWriter::prepare() {
    const OverlayFolder staged({journal_.layer});
    const FileStatus top = status_of(root_.get());
    for (const JournalEntry& entry : journal_.entries) {
        const std::optional<FileStatus> there = status_at(entry.path);
        const std::optional<Item> source =
            entry.mode == 0 || S_ISDIR(entry.mode) ? std::nullopt : staged.find_path(entry.path);
        check(source || entry.mode == 0 || S_ISDIR(entry.mode) ? 0 : -1, "find the staged {}", entry.path);
        const bool is_in_place =
            there && (source ? have_same_content(*source, {join_path(journal_.workspace, entry.path), *there})
                             : S_ISDIR(entry.mode) && S_ISDIR(there->st_mode));
        const std::string& held = held_.emplace_back(
            is_in_place ? "" : fmt::format("{}/{}", holding_folder_for(entry.path), held_.size()));
        if (!is_in_place && source) {
            copy_entry(source->location, entry.mode, folder_of(held).get(), name_of(held));
            give_to(held, there.value_or(top));
        } else if (!is_in_place && S_ISDIR(entry.mode)) {
            make_folder(held, top);
        }
    }
    sync();
}

Strings CommitWriter::apply() {
    const std::vector<JournalEntry>& entries = journal_.entries;
    for (std::size_t at = entries.size(); at-- > 0;) {
        clear(entries[at], held_[at]);
    }
    for (std::size_t at = 0; at < entries.size(); ++at) {
        fill(entries[at], held_[at]);
    }
    std::for_each(entries.rbegin(), entries.rend(),
                  [this](const JournalEntry& entry) { set_folder_mode(entry); });
    sync();
    return set_aside_;
}

void CommitWriter::undo() {
    const auto steps = std::exchange(undo_steps_, {});
    std::for_each(steps.rbegin(), steps.rend(), [](const auto& step) { step(); });
    syncfs(root_.get()); // Its failure may be the very one that is being undone.
}

/// After a crash nobody knows which folders had one, so each one above an entry is tried.
void CommitWriter::remove_holding_folders() const {
    std::set<std::string> tried;
    for (const JournalEntry& entry : journal_.entries) {
        for (std::string path = entry.path; tried.insert(parent_of(path)).second; path = parent_of(path)) {
            if (const Fd folder = folder_of(path)) {
                remove_tree(folder.get(), journal_.holding_name);
            }
        }
    }
}

Fd CommitWriter::folder_of(const std::string& path) const {
    return open_without_links(parent_of(path), O_PATH | O_DIRECTORY, root_.get());
}

std::optional<FileStatus> CommitWriter::status_at(const std::string& path) const {
    const Fd folder = folder_of(path);
    check(folder || errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1, "reach {}", path);
    return folder ? link_status_of(name_of(path), folder.get()) : std::nullopt;
}

/// It is in the nearest folder that is there both before and after the commit.
std::string CommitWriter::holding_folder_for(const std::string& path) {
    const std::string folder = parent_of(path);
    const std::optional<FileStatus> there = status_at(folder);
    if (folder != "." && (!there || !S_ISDIR(there->st_mode) || removed_folders_.contains(folder))) {
        return holding_folder_for(folder);
    }
    std::string holding = join_path(folder, journal_.holding_name);
    if (holding_folders_.insert(holding).second) {
        check(mkdirat(folder_of(holding).get(), journal_.holding_name.c_str(), 0700), "write {}", path);
    }
    return holding;
}

void CommitWriter::give_to(const std::string& path, const FileStatus& owner) const {
    check(geteuid() == 0 ? fchownat(folder_of(path).get(), name_of(path).c_str(), owner.st_uid, owner.st_gid,
                                    AT_SYMLINK_NOFOLLOW)
                         : 0,
          "set the owner of {}", path);
}

void CommitWriter::make_folder(const std::string& path, const FileStatus& owner) const {
    check(mkdirat(folder_of(path).get(), name_of(path).c_str(), 0700), "make a folder in {}",
          journal_.workspace);
    give_to(path, owner);
}

void CommitWriter::set_mode(const std::string& path, mode_t mode) const {
    const Fd folder = open_without_links(path, O_PATH | O_DIRECTORY, root_.get());
    check(folder ? chmod(path_of_descriptor(folder.get()).c_str(), mode) : -1, "set the mode of {}", path);
}

/// Other file systems may be mounted in the workspace.
void CommitWriter::sync() const {
    std::set<dev_t> synced = {status_of(root_.get()).st_dev};
    check(syncfs(root_.get()), "write in {}", journal_.workspace);
    for (const std::string& holding : holding_folders_) {
        const Fd folder = open_without_links(holding, O_RDONLY | O_DIRECTORY, root_.get());
        check(folder && synced.insert(status_of(folder.get()).st_dev).second ? syncfs(folder.get()) : 0,
              "write in {}", journal_.workspace);
    }
}

bool CommitWriter::try_move(const std::string& from, const std::string& to, unsigned flags) {
    const auto move = [this, flags](const std::string& source, const std::string& target) {
        const Fd source_folder = folder_of(source);
        const Fd target_folder = folder_of(target);
        return renameat2(source_folder.get(), name_of(source).c_str(), target_folder.get(),
                         name_of(target).c_str(), flags);
    };
    if (move(from, to) != 0) {
        return false;
    }
    undo_steps_.emplace_back([=] { check(move(to, from), "move {} back", to); });
    return true;
}

/// Time may have passed since the check for conflicts, and nobody's work is overwritten.
bool CommitWriter::set_aside_if_changed(const JournalEntry& entry, const FileStatus& there) {
    const std::string stamp = stamp_but_ctime(there);
    if (!S_ISDIR(there.st_mode) &&
        (unchanged_files_.contains({there.st_dev, stamp}) ||
         entry.base.matches(Item{join_path(journal_.workspace, entry.path), there}))) {
        unchanged_files_.emplace(there.st_dev, stamp);
        return false;
    }
    constexpr std::size_t longest_stem = 200;
    const std::size_t stem_end = entry.path.size() - name_of(entry.path).size() + longest_stem;
    const std::string aside = entry.path.substr(0, stem_end) + ".agtsbx-kept-" + random_id().substr(0, 8);
    check(try_move(entry.path, aside) ? 0 : -1, "move {} aside", entry.path);
    set_aside_.push_back(aside);
    return true;
}

/// Removes what goes, or changes between folder and file.
void CommitWriter::clear(const JournalEntry& entry, const std::string& held) {
    const bool was_folder = S_ISDIR(entry.base.mode);
    const bool stays = entry.base.mode == 0 || (entry.mode != 0 && was_folder == S_ISDIR(entry.mode));
    const std::optional<FileStatus> there = stays || held.empty() ? std::nullopt : status_at(entry.path);
    if (!there || was_folder != S_ISDIR(there->st_mode)) {
        return;
    }
    if (!was_folder) {
        check(set_aside_if_changed(entry, *there) || try_move(entry.path, held + ".old") ? 0 : -1,
              "remove {}", entry.path);
    } else if (unlinkat(folder_of(entry.path).get(), name_of(entry.path).c_str(), AT_REMOVEDIR) == 0) {
        undo_steps_.emplace_back([this, path = entry.path, old = *there] {
            make_folder(path, old);
            set_mode(path, old.st_mode & 07777);
        });
    } else {
        check(errno == ENOTEMPTY ? 0 : -1, "remove {}", entry.path); // Somebody's new file keeps it.
    }
}

void CommitWriter::fill(const JournalEntry& entry, const std::string& held) {
    if (held.empty() || entry.mode == 0) {
        return;
    }
    restore_folders_above(entry.path);
    if (const std::optional<FileStatus> there = status_at(entry.path);
        there && !set_aside_if_changed(entry, *there)) {
        // An exchange leaves no moment without the file. NFS has none.
        if (try_move(held, entry.path, RENAME_EXCHANGE)) {
            return;
        }
        check(errno == EINVAL && try_move(entry.path, held + ".old") ? 0 : -1, "write {}", entry.path);
    }
    check(try_move(held, entry.path) ? 0 : -1, "write {}", entry.path);
}

/// Somebody may have removed them after a crash.
void CommitWriter::restore_folders_above(const std::string& path) {
    if (folder_of(path)) {
        return;
    }
    const JournalEntry folder{parent_of(path), {}, S_IFDIR | 0755};
    restore_folders_above(folder.path);
    if (const std::optional<FileStatus> there = status_at(folder.path); there && !S_ISDIR(there->st_mode)) {
        set_aside_if_changed(folder, *there);
    }
    make_folder(folder.path, status_of(root_.get()));
    set_folder_mode(folder);
}

void CommitWriter::set_folder_mode(const JournalEntry& entry) {
    const std::optional<FileStatus> there = S_ISDIR(entry.mode) ? status_at(entry.path) : std::nullopt;
    if (there && S_ISDIR(there->st_mode)) {
        set_mode(entry.path, (entry.mode & 01777) | (there->st_mode & S_ISGID));
        undo_steps_.emplace_back(
            [this, path = entry.path, old = there->st_mode & 07777] { set_mode(path, old); });
    }
}

} // namespace agtsbx
