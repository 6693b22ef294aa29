#include "run/host_files.h"

#include "base/paths.h"
#include "plan/named_paths.h"
#include "plan/protect/covers.h"

#include <climits>

namespace agtsbx {
namespace {

/// Whether a missing path lies in another user's folder that the caller cannot write, as the command then
/// cannot.
bool is_closed_to_caller(const std::string& path) {
    const std::optional<FileStatus> above = status_of(parent_of(path));
    return above ? above->st_uid != geteuid() && access(parent_of(path).c_str(), W_OK) != 0
                 : is_closed_to_caller(parent_of(path));
}

} // namespace

std::optional<int> descriptor_named_by(const std::string& path) {
    if (path == "/dev/stdout" || path == "/dev/stderr") {
        return path == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO;
    }
    const std::optional<std::uint64_t> number = to_unsigned(name_of(path));
    const bool in_table = parent_of(path) == "/dev/fd" || parent_of(path) == "/proc/self/fd";
    return in_table && number && *number <= INT_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::string resolve_output_file(const std::string& path, std::string_view option, const Request& request,
                                const Host& host) {
    std::string resolved = resolve_named(path, option, PathUse::write, request, host).path;
    for (const std::optional<std::string>& input :
         {request.job.code_file, request.profile ? std::optional(request.profile->value) : std::nullopt}) {
        if (input && resolve(join_path(host.current_folder, *input)).path == resolved) {
            throw InputError("{} {} would overwrite a file that this run reads", option, path);
        }
    }
    return resolved;
}

std::string resolve_out_folder(const std::string& path, const Plan& plan, const Request& request,
                               const Host& host) {
    std::string folder = resolve_named(path, "--out", PathUse::write, request, host).path;
    if (is_within_any(folder, plan.protected_paths)) {
        throw Refusal(Reason::unsafe_path, "--out {} is refused: no run may write there", path);
    }
    return folder;
}

std::string resolve_log_folder(const Request& request, const Host& host) {
    if (host.own.logs.empty()) {
        throw InputError("there is nowhere to write the summary; set HOME or give --log-dir");
    }
    return resolve_named(host.own.logs, "the log folder", PathUse::write, request, host).path;
}

InputError unwritable_output(const std::string& path, std::string_view option, int code) {
    return InputError("{}: cannot write {}: {}", option, path, describe_errno(code));
}

SystemError unwritable_log_folder(const std::string& folder, int code) {
    return {code, "write the summary in " + folder + " (choose another folder with --log-dir)"};
}

OutputFile open_output_file(const std::string& path, std::string_view option, const Request& request,
                            const Host& host) {
    if (const std::optional<int> descriptor = descriptor_named_by(path)) {
        return {
            Fd(check(fcntl(*descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "write {} {}", option, path)),
            ""};
    }
    const std::string resolved = resolve_output_file(path, option, request, host);
    // Without waiting: an earlier run could have left a FIFO of that name.
    // A command that runs now could make a link of any folder on the way.
    const Fd folder = open_without_links(parent_of(resolved), O_PATH | O_DIRECTORY);
    constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    Fd file(folder ? openat(folder.get(), resolved == "/" ? "." : name_of(resolved).c_str(), flags, 0666)
                   : -1);
    if (!file) {
        throw unwritable_output(path, option, errno);
    }
    check(fcntl(file.get(), F_SETFL, 0), "write {}", path);
    return {std::move(file), resolved};
}

std::string prepare_out_folder(const std::string& path, const Plan& plan, const Request& request,
                               const Host& host) {
    std::string folder = resolve_out_folder(path, plan, request, host);
    make_folders(folder, 0777);
    check(access(folder.c_str(), W_OK | X_OK), "write --out {}", path);
    return folder;
}

std::string prepare_log_folder(const Request& request, const Host& host) {
    std::string folder = resolve_log_folder(request, host);
    try {
        make_folders(folder, 0700);
    } catch (const SystemError& error) {
        throw unwritable_log_folder(folder, error.code());
    }
    return folder;
}

bool make_exposed_own_folders(const Plan& plan, const Host& host) {
    Strings folders = host.own.settings;
    append(folders, host.own.unreadable);
    const LinkMemory link_memory;
    bool made = false;
    for (const std::string& folder : folders) {
        const std::string path = resolve(folder).path;
        if (!folder.empty() && can_change(plan.view, path) && !exists(path) && !is_closed_to_caller(path)) {
            make_folders(path, 0700);
            made = true;
        }
    }
    return made;
}

} // namespace agtsbx
