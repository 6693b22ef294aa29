#include "os/files.h"

#include "base/cancellation.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/units.h"

#include <array>
#include <climits>
#include <dirent.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

/// A file that could not be looked at must not pass for one that is not there: it might have to be hidden.
void throw_if_host_failed(const std::string& path) {
    constexpr std::array missing = {ENOENT, ENOTDIR, ELOOP, ENAMETOOLONG, ESRCH, ESTALE, ENOTCONN, EBADF};
    constexpr std::array closed = {EACCES, EPERM};
    constexpr std::array of_another_kind = {EINVAL, EISDIR, ENXIO, ENODEV};
    if (!contains(missing, errno) && !contains(closed, errno) && !contains(of_another_kind, errno)) {
        throw SystemError(errno, "look at " + path);
    }
}

std::optional<FileStatus> status_at(int folder, const std::string& path, int flags) {
    cancellation_point();
    FileStatus status{};
    if (fstatat(folder, path.c_str(), &status, flags) != 0) {
        throw_if_host_failed(path);
        return std::nullopt;
    }
    return status;
}

bool remove_entry(int folder, const std::string& name, int levels_left) {
    if (unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) {
        return true;
    }
    // A single name needs no openat2, which a sandbox's filter refuses.
    const Fd inner = contains(name, '/')
                         ? open_without_links(name, O_PATH | O_DIRECTORY, folder)
                         : Fd(openat(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!inner || levels_left == 0) {
        return false;
    }
    // Whoever made the folder may have closed it to its own user, as Go's module cache does.
    chmod(path_of_descriptor(inner.get()).c_str(), S_IRWXU);
    for (const FolderEntry& entry : list_folder(".", inner.get())) {
        remove_entry(inner.get(), entry.name, levels_left - 1);
    }
    return unlinkat(folder, name.c_str(), AT_REMOVEDIR) == 0;
}

/// For a non-blocking descriptor, which may be of a FIFO that nobody ever writes to.
std::string read_cancellably(int descriptor, std::size_t limit) {
    constexpr auto pause_ms = static_cast<int>(CancellationScope::interval.count());
    std::string content;
    std::array<char, 4 * kib> chunk;
    for (ssize_t count = -1; count != 0 && content.size() < limit;) {
        cancellation_point();
        if (pollfd request{descriptor, POLLIN, 0}; poll(&request, 1, pause_ms) == 0) {
            continue;
        }
        count = read(descriptor, chunk.data(), chunk.size());
        if (count >= 0 || (errno != EINTR && errno != EAGAIN)) {
            content.append(chunk.data(), static_cast<std::size_t>(check(count, "read")));
        }
    }
    return content;
}

} // namespace

std::optional<FileStatus> status_of(const std::string& path, int folder) {
    return status_at(folder, path, 0);
}

std::optional<FileStatus> link_status_of(const std::string& path, int folder) {
    return status_at(folder, path, AT_SYMLINK_NOFOLLOW);
}

FileStatus status_of(int descriptor) {
    FileStatus status{};
    check(fstat(descriptor, &status), "examine descriptor {}", descriptor);
    return status;
}

bool exists(const std::string& path) {
    return status_of(path).has_value();
}

bool is_folder(const std::string& path) {
    const std::optional<FileStatus> status = status_of(path);
    return status && S_ISDIR(status->st_mode);
}

bool may_access(const std::string& path, int mode) {
    cancellation_point();
    const bool may = access(path.c_str(), mode) == 0;
    if (!may) {
        throw_if_host_failed(path);
    }
    return may;
}

Fd find_folder(const std::string& path) {
    Fd folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) {
        throw_if_host_failed(path);
    }
    return folder;
}

std::optional<std::string> read_link(const std::string& path, int folder) {
    cancellation_point();
    std::array<char, PATH_MAX> target;
    const ssize_t length = readlinkat(folder, path.c_str(), target.data(), target.size());
    if (length < 0) {
        throw_if_host_failed(path);
        return std::nullopt;
    }
    return std::string(target.data(), static_cast<std::size_t>(length));
}

Fd open_without_links(const std::string& path, int flags, int folder) {
    open_how how{};
    how.flags = static_cast<unsigned>(flags | O_CLOEXEC);
    how.resolve = RESOLVE_NO_SYMLINKS;
    return Fd(syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how));
}

std::string path_of_descriptor(int descriptor) {
    return fmt::format("/proc/self/fd/{}", descriptor);
}

void close_all_but(std::vector<int> kept) {
    kept.push_back(INT_MAX);
    std::ranges::sort(kept);
    long first = 0;
    for (const long next : kept) {
        if (next > first) {
            check(syscall(SYS_close_range, first, next - 1, 0), "close the launcher's descriptors");
        }
        first = std::max(first, next + 1);
    }
}

std::string read_up_to(int descriptor, std::size_t limit) {
    std::string content;
    std::array<char, 4 * kib> chunk; // Each further page of stack would cost a launch a page fault.
    while (content.size() < limit) {
        const ssize_t count = read(descriptor, chunk.data(), std::min(chunk.size(), limit - content.size()));
        if (count == 0) {
            break;
        }
        if (count > 0 || errno != EINTR) {
            content.append(chunk.data(), static_cast<std::size_t>(check(count, "read")));
        }
    }
    return content;
}

std::string read_named_file(const std::string& path, std::string_view what, std::size_t limit) {
    std::string content;
    try {
        const Fd file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), "open"));
        content = read_cancellably(file.get(), limit + 1);
    } catch (const SystemError& error) {
        const std::string cause =
            error.code() == EISDIR ? "it is a folder, not a file" : describe_errno(error.code());
        throw InputError("cannot read {} {}: {}", what, path, cause);
    }
    if (content.size() > limit) {
        throw InputError("{} {} is too large: the limit is {} MiB", what, path, limit / mib);
    }
    return content;
}

std::optional<std::string> peek_file(const std::string& path, int folder, std::size_t limit) {
    cancellation_point();
    const Fd file(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) {
        throw_if_host_failed(path);
    }
    try {
        if (file && S_ISREG(status_of(file.get()).st_mode)) {
            return read_up_to(file.get(), limit);
        }
    } catch (const SystemError& error) {
        // Anything else is a file under /proc, which stops being readable when its process ends.
        errno = error.code();
        throw_if_host_failed(path);
    }
    return std::nullopt;
}

bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = write(descriptor, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool write_unless_stuck(int descriptor, std::string_view bytes) {
    constexpr int patience_milliseconds = 2000;
    // A pipe that has any room has room for this much.
    for (; !bytes.empty(); bytes.remove_prefix(std::min<std::size_t>(bytes.size(), PIPE_BUF))) {
        if (pollfd request{descriptor, POLLOUT, 0}; poll(&request, 1, patience_milliseconds) == 0) {
            errno = ETIMEDOUT;
            return false;
        }
        if (!write_all(descriptor, bytes.substr(0, PIPE_BUF))) {
            return false;
        }
    }
    return true;
}

bool write_setting(int folder, const std::string& path, std::string_view value) {
    const Fd file(openat(folder, path.c_str(), O_WRONLY | O_CLOEXEC));
    return file && write_all(file.get(), value);
}

void create_file(int folder, const std::string& path, std::string_view content, mode_t mode) {
    const Fd file(openat(folder, path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    check(file && write_all(file.get(), content) ? 0 : -1, "write {}", path);
}

std::vector<FolderEntry> list_folder(const std::string& path, int folder) {
    std::vector<FolderEntry> entries;
    const Fd listed(openat(folder, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    alignas(dirent64) std::array<char, 8 * kib> records;
    ssize_t size = 0;
    while (listed && (size = getdents64(listed.get(), records.data(), records.size())) > 0) {
        cancellation_point();
        for (ssize_t at = 0; at < size;) {
            const auto* record = reinterpret_cast<const dirent64*>(records.data() + at);
            at += record->d_reclen;
            const std::string name = record->d_name;
            if (name == "." || name == "..") {
                continue;
            }
            const mode_t type = record->d_type != DT_UNKNOWN
                                    ? DTTOIF(record->d_type)
                                    : link_status_of(name, listed.get()).value_or(FileStatus{}).st_mode;
            entries.push_back({name, S_ISDIR(type), S_ISLNK(type)});
        }
    }
    if (!listed || size < 0) {
        throw_if_host_failed(path);
    }
    return entries;
}

std::pair<Fd, Fd> make_pipe() {
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> stream_socket_pair() {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a pair of sockets");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> message_socket_pair() {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a pair of sockets");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::optional<std::string> closed_folder_above(const std::string& path) {
    if (link_status_of(path) || errno != EACCES) {
        return std::nullopt;
    }
    return closed_folder_above(parent_of(path)).value_or(parent_of(path));
}

void make_folders(const std::string& path, mode_t mode) {
    if (is_folder(path)) {
        return;
    }
    if (parent_of(path) != path) {
        make_folders(parent_of(path), mode);
    }
    // Another run may make it at the same moment.
    if (mkdir(path.c_str(), mode) != 0 && !(errno == EEXIST && is_folder(path))) {
        throw SystemError(errno == EEXIST ? ENOTDIR : errno, "make the folder " + path);
    }
}

bool remove_tree(int folder, const std::string& name) {
    constexpr int deepest = 512;
    try {
        return remove_entry(folder, name, deepest);
    } catch (const SystemError&) {
        return false; // Destructors call this.
    }
}

Fd open_null_device() {
    return Fd(check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
}

} // namespace agtsbx
