#include "sandbox/host/stale_folders.h"

#include "base/paths.h"
#include "os/files.h"
#include "plan/plan.h"

#include <sys/file.h>

namespace agtsbx {
namespace {

Fd open_and_lock(const std::string& path, int flags) {
    Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return folder && lock_folder_at(path, folder, flags) ? std::move(folder) : Fd();
}

} // namespace

bool lock_folder_at(const std::string& path, const Fd& folder, int flags) {
    if (flock(folder.get(), LOCK_EX | flags) != 0) {
        return false;
    }
    // Only the holder of the lock removes a folder, so the answer stays true from here on.
    const std::optional<FileStatus> named = link_status_of(path);
    return named && id_of(*named) == id_of(status_of(folder.get()));
}

Fd make_locked_folder(const std::string& path, mode_t mode) {
    // Between making and locking, another run's sweep may take it for stale.
    constexpr int most_tries = 16;
    for (int tries = 0; tries < most_tries && mkdir(path.c_str(), mode) == 0; ++tries) {
        if (Fd folder = open_and_lock(path, 0)) {
            return folder;
        }
    }
    return {};
}

void sweep_stale_folders(const std::string& parent, const std::function<void(const std::string&)>& remove) {
    for (const FolderEntry& entry : list_folder(parent)) {
        if (!entry.is_folder || !entry.name.starts_with(folder_name_for(""))) {
            continue;
        }
        const std::string path = join_path(parent, entry.name);
        if (const Fd folder = open_and_lock(path, LOCK_NB);
            folder && status_of(folder.get()).st_uid == geteuid()) {
            remove(path);
        }
    }
}

} // namespace agtsbx
