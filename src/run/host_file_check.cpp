#include "run/host_file_check.h"

#include "base/paths.h"
#include "govern/state.h"
#include "run/host_files.h"

#include <climits>

namespace agtsbx {

int HostFileCheck::error_of_writing_in(const std::string& folder) const {
    if (contains(new_folders_, folder)) {
        return 0;
    }
    if (contains(new_files_, folder)) {
        return ENOTDIR;
    }
    // With the slash, a file is ENOTDIR.
    if (!may_access(folder + "/", W_OK | X_OK)) {
        return errno;
    }
    // Root passes that check there too, but only the kernel makes entries.
    return is_within_any(folder, {"/proc", "/sys"}) ? EACCES : 0;
}

int HostFileCheck::error_of_opening(const std::string& file) const {
    const std::optional<FileStatus> status = link_status_of(file);
    if (!status && errno != ENOENT) {
        return errno;
    }
    if (contains(new_folders_, file) || (status && S_ISDIR(status->st_mode))) {
        return EISDIR;
    }
    if (!status) {
        return error_of_writing_in(parent_of(file));
    }
    if (S_ISSOCK(status->st_mode)) {
        return ENXIO;
    }
    return access(file.c_str(), W_OK) == 0 ? 0 : errno;
}

int HostFileCheck::error_of_making(const std::string& folder) {
    std::string existing = folder;
    Strings missing;
    for (; existing != "/" && !link_status_of(existing) && !contains(new_files_, existing);
         existing = parent_of(existing)) {
        if (name_of(existing).size() > NAME_MAX || existing.size() >= PATH_MAX) {
            return ENAMETOOLONG;
        }
        missing.push_back(existing);
    }
    const int error = error_of_writing_in(existing);
    append(new_folders_, missing);
    return error;
}

std::string HostFileCheck::output_file(const std::string& path, std::string_view option) {
    if (const std::optional<int> descriptor = descriptor_named_by(path)) {
        check(fcntl(*descriptor, F_GETFD), "write {} {}", option, path);
        return "";
    }
    std::string file = resolve_output_file(path, option, request_, host_);
    if (const int error = error_of_opening(file); error != 0) {
        throw unwritable_output(path, option, error);
    }
    new_files_.push_back(file);
    return file;
}

void HostFileCheck::state_folder() {
    const std::string folder = agtsbx::state_folder(host_);
    if (const int error = folder.empty() ? ENOENT : error_of_making(folder); error != 0) {
        throw Refusal(Reason::state_unavailable,
                      "the state folder {} cannot be written: {}; choose one with {}", folder,
                      describe_errno(error), "AGTSBX_STATE_DIR");
    }
}

void HostFileCheck::log_folder() {
    const std::string folder = resolve_log_folder(request_, host_);
    if (const int error = error_of_making(folder); error != 0) {
        throw unwritable_log_folder(folder, error);
    }
}

void HostFileCheck::out_folder(const std::string& path, const Plan& plan) {
    if (const int error = error_of_making(resolve_out_folder(path, plan, request_, host_)); error != 0) {
        throw SystemError(error, "write --out " + path);
    }
}

} // namespace agtsbx
