#include "workspace/layer/work_layer.h"

#include "base/paths.h"
#include "workspace/layer/disk.h"
#include "workspace/layer/layer_writer.h"
#include "workspace/layer/working_copy.h"

namespace agtsbx {

WorkLayer::WorkLayer(std::string folder, Strings below)
    : folder_(std::move(folder)), below_(std::move(below)) {
    const Json record = load_record(folder_ + "/notes");
    if (!record.is_null()) {
        last_run_ = {record.at("started"), record.at("commits_seen")};
        are_writes_noted_ = record.at("settled");
        protected_paths_ = record.at("protected").get<std::set<std::string>>();
        for (const Json& note : record.at("notes")) {
            notes_[note.at(0)] = {note.at(1).get<Version>(), {note.at(2), note.at(3)}, note.at(4)};
        }
        return;
    }
    // Root's sandbox acts as the workspace's owner, so the layer has to be that user's too.
    const std::optional<FileStatus> top = status_of(workspace());
    check(top ? 0 : -1, "find the workspace {}", workspace());
    const FileStatus status = top.value_or(FileStatus{});
    for (const std::string& path : {files_in(folder_), files_in(folder_) + "/work", upper_in(folder_)}) {
        make_folders(path, 0700);
        check(geteuid() == 0 ? chown(path.c_str(), status.st_uid, status.st_gid) : 0, "make {}", path);
    }
    check(chmod(upper_in(folder_).c_str(), (status.st_mode & 0777) | S_IRWXU), "make {}", folder_);
    save();
}

Strings WorkLayer::roots() const {
    Strings roots = {upper_in(folder_)};
    append(roots, below_);
    return roots;
}

void WorkLayer::save() const {
    Json notes = Json::array();
    for (const auto& [path, note] : notes_) {
        notes.push_back(
            Json::array({path, note.base, note.moment.time_ns, note.moment.commits_seen, note.masks}));
    }
    save_record(folder_ + "/notes",
                {{"started", last_run_.time_ns},
                 {"commits_seen", last_run_.commits_seen},
                 {"settled", are_writes_noted_},
                 {"protected", protected_paths_},
                 {"notes", std::move(notes)}},
                Durability::crash);
}

void WorkLayer::begin_run(std::int64_t commits_seen) {
    with_owner_rights([&] { absorb_working_copy(files_in(folder_), roots()); });
    // What a killed run wrote has no notes yet, and must keep its own, earlier moment.
    if (std::exchange(are_writes_noted_, false)) {
        last_run_ = {std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(),
                     commits_seen};
    }
    save();
}

void WorkLayer::protect(const Strings& paths) {
    for (const std::string& path : paths) {
        if (is_within(path, workspace()) && path != workspace()) {
            protected_paths_.insert(path.substr(workspace().size() + 1));
        }
    }
}

LayerContents WorkLayer::compare() const {
    absorb_working_copy(files_in(folder_), roots());
    return compare_layer(upper_in(folder_), below_, last_run_, notes_);
}

Changes WorkLayer::changes() const {
    Changes changes;
    with_owner_rights([&] { changes = compare().changes; });
    return changes;
}

Changes WorkLayer::note_writes() {
    LayerContents contents;
    with_owner_rights([&] {
        contents = compare();
        for (const std::string& path : contents.unchanged) {
            const std::string location = join_path(upper_in(folder_), path);
            const Fd parent = open_without_links(parent_of(location), O_PATH | O_DIRECTORY);
            if (unlinkat(parent.get(), name_of(path).c_str(), 0) == 0 ||
                unlinkat(parent.get(), name_of(path).c_str(), AT_REMOVEDIR) == 0) {
                contents.notes.erase(path);
            }
        }
    });
    notes_ = std::move(contents.notes);
    are_writes_noted_ = true;
    save();
    return std::move(contents.changes);
}

void WorkLayer::restamp(const Changes& changes) {
    const OverlayFolder below(below_);
    for (const Change& change : changes) {
        Note& note = notes_[change.path] = change.note;
        const std::optional<Item> now = below.find_path(change.path);
        if (now && change.before && stamp_but_ctime(now->status) == stamp_but_ctime(change.before->status)) {
            note.base.stamp = stamp_of(now->status);
        }
    }
    save();
}

void WorkLayer::start_from(const WorkLayer& other, Files files) {
    with_owner_rights([&] {
        LayerWriter(upper_in(folder_), below_, files == Files::shared).put_layer(upper_in(other.folder_));
    });
    notes_ = other.notes_;
    protected_paths_ = other.protected_paths_;
}

/// The version to hold the workspace against is the one that the first of a path's writers saw.
void WorkLayer::take_note(const Change& change, std::int64_t commits_held) {
    Note taken = change.note;
    taken.moment.commits_seen = commits_held;
    const auto [entry, is_first] = notes_.try_emplace(change.path, taken);
    if (is_first) {
        return;
    }
    Note& first = entry->second;
    if (change.note.moment.commits_seen <= first.moment.commits_seen) {
        // This writer had not seen the first, so both began with the workspace's file, perhaps at different
        // times.
        first.base = first.base.is_same_as(taken.base) ? first.base : Version::lost();
    } else if (first.base.mode == 0 && change.before && change.before->is_in_base) {
        first = taken; // What the first had added is gone again, and the workspace has its own since.
    }
}

void WorkLayer::take(const Changes& changes, const WorkLayer& source, std::int64_t commits_held) {
    with_owner_rights(
        [&] { LayerWriter(upper_in(folder_), below_).apply(changes, OverlayFolder(source.roots())); });
    for (const Change& change : changes) {
        take_note(change, commits_held);
        for (std::size_t slash = 0; (slash = change.path.find('/', slash + 1)) != std::string::npos;) {
            if (const auto folder = source.notes_.find(change.path.substr(0, slash));
                folder != source.notes_.end()) {
                notes_.insert(*folder);
            }
        }
    }
    protected_paths_.insert(source.protected_paths_.begin(), source.protected_paths_.end());
    save();
}

} // namespace agtsbx
