#include "workspace/commit.h"

#include "base/paths.h"
#include "base/random.h"
#include "workspace/disk.h"

namespace agtsbx {
namespace {

bool is_gits_own(const Change& change) {
    const Strings names = split(change.path, "/");
    const auto git =
        std::ranges::find_if(names, [](const std::string& name) { return lowercase(name) == ".git"; });
    if (git == names.end() || !change.after) {
        return false;
    }
    if (git + 1 == names.end() || S_ISLNK(change.after->status.st_mode)) {
        return !change.is_folder(); // It would lead git to another folder.
    }
    const auto is_obeyed = [](const std::string& name) {
        return contains(split("hooks config commondir config.worktree"), lowercase(name));
    };
    return contains(split("modules worktrees"), lowercase(git[1]))
               ? std::any_of(git + 2, names.end(), is_obeyed)
               : is_obeyed(git[1]);
}

/// One path's part of the journal. Each act on it can be repeated.
struct Entry {
    std::string path;
    Version base;
    mode_t mode = 0; ///< What it becomes; 0: nothing.
};

/// The workspace is reached only through descriptors, and through no link.
class Commit {
public:
    explicit Commit(const Json& journal)
        : workspace_(journal.at("workspace")), layer_(journal.at("layer")),
          holding_name_(journal.at("holding")),
          root_(check(open_without_links(workspace_, O_RDONLY | O_DIRECTORY).release(), "open {}",
                      workspace_)) {
        for (const Json& entry : journal.at("entries")) {
            entries_.push_back({entry.at(0), entry.at(1).get<Version>(), entry.at(2)});
        }
    }

    /// Everything that needs room on the disk happens here, beside the files and without touching one.
    void prepare(const Changes& changes) const {
        check(mkdirat(root_.get(), holding_name_.c_str(), 0700), "write in {}", workspace_);
        const Fd holding = open_holding();
        for (std::size_t at = 0; at < changes.size(); ++at) {
            const Change& change = changes[at];
            const Fd parent = parent_folder(change.path);
            check(parent ? faccessat(parent.get(), ".", W_OK | X_OK, AT_EACCESS) : 0, "write {}",
                  change.path);
            if (change.after && !change.is_folder()) {
                copy_entry(change.after->location, change.after->status.st_mode, holding.get(),
                           std::to_string(at));
                give(holding.get(), std::to_string(at),
                     change.before ? change.before->status : status_of(root_.get()));
            }
        }
        check(syncfs(root_.get()), "write in {}", workspace_);
    }

    void roll_back() const { remove_tree(root_.get(), holding_name_); }

    /// After a crash, somebody may have tidied the holding folder away. The layer still has everything.
    void prepare_again() const {
        mkdirat(root_.get(), holding_name_.c_str(), 0700);
        const Fd holding(check(open_holding().release(), "write in {}", workspace_));
        const OverlayFolder real({workspace_});
        const OverlayFolder staged({layer_});
        for (std::size_t at = 0; at < entries_.size(); ++at) {
            const Entry& entry = entries_[at];
            const std::optional<Item> source =
                entry.mode == 0 || S_ISDIR(entry.mode) ? std::nullopt : staged.find_path(entry.path);
            const std::optional<Item> there = source ? real.find_path(entry.path) : std::nullopt;
            unlinkat(holding.get(), std::to_string(at).c_str(), 0);
            if (source && !(there && have_same_content(*source, *there))) {
                copy_entry(source->location, entry.mode, holding.get(), std::to_string(at));
                give(holding.get(), std::to_string(at), there ? there->status : status_of(root_.get()));
            }
        }
        check(syncfs(root_.get()), "write in {}", workspace_);
    }

    [[nodiscard]] CommitReport apply() {
        const Fd holding(check(open_holding().release(), "write in {}", workspace_));
        std::for_each(entries_.rbegin(), entries_.rend(), [this](const Entry& entry) { clear(entry); });
        for (std::size_t at = 0; at < entries_.size(); ++at) {
            fill(entries_[at], holding.get(), std::to_string(at));
        }
        std::for_each(entries_.rbegin(), entries_.rend(),
                      [this](const Entry& entry) { set_folder_mode(entry); });
        check(syncfs(root_.get()), "write in {}", workspace_);
        roll_back();
        for (const auto& [path, base, mode] : entries_) {
            report_.applied.push_back({path + (S_ISDIR(mode == 0 ? base.mode : mode) ? "/" : ""),
                                       base.mode == 0 ? ChangeKind::added
                                       : mode == 0    ? ChangeKind::deleted
                                                      : ChangeKind::modified});
        }
        return report_;
    }

private:
    [[nodiscard]] Fd open_holding() const {
        return open_without_links(holding_name_, O_PATH | O_DIRECTORY, root_.get());
    }

    [[nodiscard]] Fd parent_folder(const std::string& path) const {
        return open_without_links(parent_of("./" + path), O_PATH | O_DIRECTORY, root_.get());
    }

    static void give(int folder, const std::string& name, const FileStatus& owner) {
        check(geteuid() == 0 ? fchownat(folder, name.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW)
                             : 0,
              "set a file's owner");
    }

    /// Time may have passed since the check for conflicts, and nobody's work is overwritten.
    void set_aside_if_changed(const Entry& entry, int parent, const FileStatus& there) {
        if (S_ISDIR(there.st_mode) || !entry.base.matches(Item{join_path(workspace_, entry.path), there})) {
            const std::string suffix = ".agtsbx-kept-" + random_id().substr(0, 8);
            const std::string name = name_of(entry.path);
            constexpr std::size_t longest_stem = 200;
            check(renameat(parent, name.c_str(), parent, (name.substr(0, longest_stem) + suffix).c_str()),
                  "move {} aside", entry.path);
            report_.set_aside.push_back(entry.path + suffix);
        }
    }

    /// Removes what goes, or changes between folder and file.
    void clear(const Entry& entry) {
        const bool was_folder = S_ISDIR(entry.base.mode);
        const Fd parent = parent_folder(entry.path);
        const std::string name = name_of(entry.path);
        const std::optional<FileStatus> there = parent ? link_status_of(name, parent.get()) : std::nullopt;
        if (!there || entry.base.mode == 0 || (entry.mode != 0 && was_folder == S_ISDIR(entry.mode)) ||
            was_folder != S_ISDIR(there->st_mode)) {
            return;
        }
        if (!was_folder) {
            set_aside_if_changed(entry, parent.get(), *there);
        }
        const bool is_gone = unlinkat(parent.get(), name.c_str(), was_folder ? AT_REMOVEDIR : 0) == 0;
        check(is_gone || errno == ENOENT || errno == ENOTEMPTY ? 0 : -1, "remove {}", entry.path);
    }

    void fill(const Entry& entry, int holding, const std::string& held) {
        const std::optional<FileStatus> prepared = link_status_of(held, holding);
        if (!prepared && !S_ISDIR(entry.mode)) {
            return;
        }
        if (!parent_folder(entry.path) && contains(entry.path, '/')) {
            const Entry folder{parent_of(entry.path), {}, S_IFDIR | 0755}; // It was removed after a crash.
            fill(folder, holding, "none");
            set_folder_mode(folder);
        }
        const Fd parent(check(parent_folder(entry.path).release(), "reach the folder of {}", entry.path));
        const std::string name = name_of(entry.path);
        const std::optional<FileStatus> there = link_status_of(name, parent.get());
        if (there && S_ISDIR(there->st_mode) && S_ISDIR(entry.mode)) {
            return;
        }
        if (there) {
            set_aside_if_changed(entry, parent.get(), *there);
        }
        if (!prepared) {
            check(mkdirat(parent.get(), name.c_str(), 0700), "make {}", entry.path);
            give(parent.get(), name, status_of(root_.get()));
        } else if (renameat(holding, held.c_str(), parent.get(), name.c_str()) != 0) {
            check(errno == EXDEV ? 0 : -1, "write {}", entry.path);
            // Another file system is mounted there.
            unlinkat(parent.get(), holding_name_.c_str(), 0);
            copy_entry(fmt::format("{}/{}/{}", workspace_, holding_name_, held), entry.mode, parent.get(),
                       holding_name_);
            give(parent.get(), holding_name_, *prepared);
            check(renameat(parent.get(), holding_name_.c_str(), parent.get(), name.c_str()), "write {}",
                  entry.path);
            unlinkat(holding, held.c_str(), 0);
        }
    }

    void set_folder_mode(const Entry& entry) const {
        if (const Fd folder = S_ISDIR(entry.mode)
                                  ? open_without_links(entry.path, O_PATH | O_DIRECTORY, root_.get())
                                  : Fd()) {
            const mode_t inherited = status_of(folder.get()).st_mode & S_ISGID;
            check(chmod(path_of_descriptor(folder.get()).c_str(), (entry.mode & 01777) | inherited),
                  "set the mode of {}", entry.path);
        }
    }

    std::string workspace_;
    std::string layer_;
    std::string holding_name_;
    Fd root_;
    std::vector<Entry> entries_;
    CommitReport report_;
};

} // namespace

Strings take_out_protected(Changes& changes, const WorkLayer& layer) {
    const auto is_protected = [&](const Change& change) {
        const std::string path = "/" + change.path;
        return is_gits_own(change) ||
               std::ranges::any_of(layer.protected_paths(), [&](const std::string& each) {
                   // A repository that the run has made is taken, as far as is_gits_own lets it be.
                   const bool is_absent_repository =
                       name_of(each) == ".git" && !link_status_of(join_path(layer.workspace(), each));
                   return !is_absent_repository &&
                          (is_within(path, "/" + each) ||
                           (is_within("/" + each, path) && !change.is_folder() &&
                            (change.after || link_status_of(join_path(layer.workspace(), each)))));
               });
    };
    Strings left_out;
    std::erase_if(changes, [&](const Change& change) {
        const bool goes = is_protected(change);
        if (goes && (left_out.empty() || !is_within(change.path, left_out.back()))) {
            left_out.push_back(change.path);
        }
        return goes;
    });
    return left_out;
}

Strings changed_outside(const Changes& changes) {
    Strings paths;
    with_owner_rights([&] {
        for (const Change& change : changes) {
            if (!change.note.base.matches(change.before)) {
                paths.push_back(change.path);
            }
        }
    });
    return paths;
}

CommitReport commit_layer(WorkLayer& layer, const std::string& folder) {
    Changes changes = layer.settle();
    CommitReport report;
    const Strings left_out = take_out_protected(changes, layer);
    report.conflicts = changed_outside(changes);
    if (!report.conflicts.empty()) {
        return report;
    }
    Json journal = {{"applying", false},
                    {"workspace", layer.workspace()},
                    {"layer", layer.roots().front()},
                    {"holding", ".agtsbx-commit-" + random_id()},
                    {"entries", Json::array()}};
    for (const Change& change : changes) {
        journal["entries"].push_back(Json::array(
            {change.path, change.note.base, change.after ? plain_mode(change.after->status) : 0}));
    }
    const std::string path = folder + "/journal";
    with_owner_rights([&] {
        Commit commit(journal);
        save_record(path, journal, Durability::power_loss);
        try {
            commit.prepare(changes);
            journal["applying"] = true;
            save_record(path, journal, Durability::power_loss);
        } catch (const Error&) {
            unlink(path.c_str());
            commit.roll_back();
            throw;
        }
        report = commit.apply();
    });
    report.left_out = left_out;
    return report;
}

std::optional<CommitReport> finish_commit(const std::string& folder) {
    const std::string path = folder + "/journal";
    const Json journal = load_record(path);
    std::optional<CommitReport> report;
    if (!journal.is_null()) {
        with_owner_rights([&] {
            Commit commit(journal);
            if (journal.at("applying")) {
                commit.prepare_again();
                report = commit.apply();
            } else {
                commit.roll_back();
                unlink(path.c_str());
            }
        });
    }
    return report;
}

} // namespace agtsbx
