#include "os/overlay.h"

#include "base/error.h"
#include "base/paths.h"

#include <set>
#include <sys/xattr.h>

namespace agtsbx {

bool is_ordinary(const FileStatus& status) {
    return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode);
}

bool is_opaque(int folder) {
    char value = 0;
    return getxattr(path_of_descriptor(folder).c_str(), "user.overlay.opaque", &value, 1) == 1 &&
           value == 'y';
}

OverlayFolder::OverlayFolder(const Strings& roots) {
    for (const std::string& root : roots) {
        const bool is_base = &root == &roots.back();
        Fd folder = open_without_links(root, O_PATH | O_DIRECTORY);
        check(folder || (errno == ENOENT && !is_base) ? 0 : -1, "open {}", root);
        if (folder) {
            parts_.push_back({std::move(folder), root, is_base});
        }
    }
}

std::optional<Item> OverlayFolder::find(const std::string& name) const {
    for (const Part& part : parts_) {
        if (const std::optional<FileStatus> status = link_status_of(name, part.folder.get())) {
            return part.is_base || is_ordinary(*status)
                       ? std::optional(Item{join_path(part.location, name), *status, part.is_base})
                       : std::nullopt;
        }
        check(errno == ENOENT || errno == ENAMETOOLONG ? 0 : -1, "look into {}", part.location);
    }
    return std::nullopt;
}

OverlayFolder OverlayFolder::enter(const std::string& name) const {
    OverlayFolder inner;
    for (const Part& part : parts_) {
        Fd folder = open_without_links(name, O_PATH | O_DIRECTORY, part.folder.get());
        if (!folder && errno == ENOENT) {
            continue;
        }
        check(folder || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG ? 0 : -1, "open {}/{}",
              part.location, name);
        const bool ends_here = !folder || (!part.is_base && is_opaque(folder.get()));
        if (folder) {
            inner.parts_.push_back({std::move(folder), join_path(part.location, name), part.is_base});
        }
        if (ends_here) {
            break;
        }
    }
    return inner;
}

Strings OverlayFolder::names() const {
    std::set<std::string> all;
    for (const Part& part : parts_) {
        for (FolderEntry& entry : list_folder(".", part.folder.get())) {
            all.insert(std::move(entry.name));
        }
    }
    Strings names;
    std::ranges::copy_if(all, std::back_inserter(names),
                         [&](const std::string& name) { return find(name).has_value(); });
    return names;
}

std::optional<Item> OverlayFolder::find_path(const std::string& path) const {
    const std::size_t slash = path.find('/');
    return slash == std::string::npos ? find(path)
                                      : enter(path.substr(0, slash)).find_path(path.substr(slash + 1));
}

} // namespace agtsbx
