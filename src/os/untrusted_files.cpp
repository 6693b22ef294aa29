#include "os/untrusted_files.h"

#include "base/error.h"
#include "base/paths.h"

namespace agtsbx {

Fd open_untrusted(int folder, const std::string& name, int flags) {
    const Fd entry = open_without_links(name, O_PATH, folder);
    if (!entry) {
        return {};
    }
    const FileStatus status = status_of(entry.get());
    const mode_t needed = S_ISDIR(status.st_mode) ? S_IRWXU : S_IRUSR;
    if ((status.st_mode & needed) != needed) {
        chmod(path_of_descriptor(entry.get()).c_str(), (status.st_mode & 07777) | needed);
    }
    return Fd(open(path_of_descriptor(entry.get()).c_str(), flags | O_CLOEXEC));
}

Fd reach_folder(const std::string& path) {
    Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
    if (!folder && errno == EACCES) {
        return open_untrusted(reach_folder(parent_of(path)).get(), name_of(path), O_PATH | O_DIRECTORY);
    }
    return folder ? open_untrusted(AT_FDCWD, path, O_PATH | O_DIRECTORY) : Fd();
}

Fd open_or_make_folder(const std::string& path) {
    Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
    if (!folder && errno == ENOENT) {
        mkdirat(open_or_make_folder(parent_of(path)).get(), name_of(path).c_str(), 0777);
        folder = open_without_links(path, O_PATH | O_DIRECTORY);
    }
    check(folder.get(), "open {}", path);
    return folder;
}

} // namespace agtsbx
