#include "workspace/layer/layer_writer.h"

#include "base/paths.h"
#include "workspace/layer/disk.h"

namespace agtsbx {
namespace {

std::string folder_part(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string::npos ? "" : path.substr(0, slash);
}

Strings names_in(const OverlayFolder& folder, const std::string& path) {
    const std::size_t slash = path.find('/');
    return slash == std::string::npos ? folder.enter(path).names()
                                      : names_in(folder.enter(path.substr(0, slash)), path.substr(slash + 1));
}

} // namespace

LayerWriter::LayerWriter(const std::string& upper, const Strings& below, bool shares_files)
    : upper_(check(open_without_links(upper, O_PATH | O_DIRECTORY).release(), "open {}", upper)),
      below_(below), shares_files_(shares_files) {}

void LayerWriter::put(const std::string& path, const Item& item) {
    const Fd parent(
        check(open_without_links("./" + folder_part(path), O_PATH | O_DIRECTORY, upper_.get()).release(),
              "stage {}", path));
    const std::string name = name_of(path);
    const std::optional<FileStatus> there = link_status_of(name, parent.get());
    if (!item.is_folder()) {
        remove_tree(parent.get(), name);
        if (!shares_files_ || linkat(AT_FDCWD, item.location.c_str(), parent.get(), name.c_str(), 0) != 0) {
            copy_entry(item.location, item.status.st_mode, parent.get(), name);
            own_as(path, item.status);
        }
        return;
    }
    if (!there || !S_ISDIR(there->st_mode)) {
        unlinkat(parent.get(), name.c_str(), 0);
        check(mkdirat(parent.get(), name.c_str(), 0700), "stage {}", path);
        own_as(path, item.status);
        // What had taken the folder's place hid its entries, and they stay gone.
        for (const std::string& inner : there ? names_in(below_, path) : Strings()) {
            mark_deleted(path + "/" + inner);
        }
    }
    check(fchmodat(parent.get(), name.c_str(), item.status.st_mode & 07777, 0), "stage {}", path);
}

void LayerWriter::remove(const std::string& path, bool always_marks) {
    // Without its folder it is gone already.
    if (const Fd parent = open_without_links("./" + folder_part(path), O_PATH | O_DIRECTORY, upper_.get())) {
        remove_tree(parent.get(), name_of(path));
        if (always_marks || below_.find_path(path)) {
            mark_deleted(path);
        }
    }
}

void LayerWriter::put_layer(const std::string& upper, const std::string& prefix) {
    for (const FolderEntry& entry : list_folder(join_path(upper, prefix))) {
        const std::string path = prefix + entry.name;
        const Item item{join_path(upper, path),
                        link_status_of(join_path(upper, path)).value_or(FileStatus{})};
        is_ordinary(item.status) ? put(path, item) : mark_deleted(path);
        if (item.is_folder()) {
            put_layer(upper, path + "/");
        }
    }
}

void LayerWriter::apply(const Changes& changes, const OverlayFolder& source) {
    for (const Change& change : changes) {
        make_way(folder_part(change.path), source);
        change.after ? put(change.path, *change.after) : remove(change.path, change.is_redundant);
    }
}

void LayerWriter::make_way(const std::string& path, const OverlayFolder& source) {
    if (path.empty() || open_without_links(path, O_PATH | O_DIRECTORY, upper_.get())) {
        return;
    }
    make_way(folder_part(path), source);
    if (const std::optional<Item> folder = source.find_path(path); folder && folder->is_folder()) {
        put(path, *folder);
    }
}

/// A layer that itself lies on overlayfs takes no whiteout. Such a layer is never mounted either.
void LayerWriter::mark_deleted(const std::string& path) const {
    check(mknodat(upper_.get(), path.c_str(), S_IFCHR, 0) == 0
              ? 0
              : mknodat(upper_.get(), path.c_str(), S_IFIFO, 0),
          "stage {}", path);
}

void LayerWriter::own_as(const std::string& path, const FileStatus& status) const {
    check(geteuid() == 0
              ? fchownat(upper_.get(), path.c_str(), status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW)
              : 0,
          "stage {}", path);
}

} // namespace agtsbx
