#pragma once

#include "base/text.h"
#include "os/fd.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace agtsbx {

using FileStatus = struct stat;

/// What makes a file the same file under any name.
struct FileId {
    dev_t device = 0;
    ino_t inode = 0;
    bool operator==(const FileId&) const = default;
};

[[nodiscard]] inline FileId id_of(const FileStatus& status) {
    return {status.st_dev, status.st_ino};
}

// What looks at a path answers "nothing" if it is missing or closed, and throws if the host itself fails.
[[nodiscard]] std::optional<FileStatus> status_of(const std::string& path, int folder = AT_FDCWD);
/// As status_of, but of a link itself.
[[nodiscard]] std::optional<FileStatus> link_status_of(const std::string& path, int folder = AT_FDCWD);
[[nodiscard]] FileStatus status_of(int descriptor);
[[nodiscard]] bool exists(const std::string& path);
[[nodiscard]] bool is_folder(const std::string& path);
/// With R_OK and X_OK. If not, errno tells why.
[[nodiscard]] bool may_access(const std::string& path, int mode);
/// Only to look into. Empty if there is none.
[[nodiscard]] Fd find_folder(const std::string& path);
[[nodiscard]] std::optional<std::string> read_link(const std::string& path, int folder = AT_FDCWD);

/// Opens a path, failing with ELOOP if any part of it is a link. With O_PATH | O_NOFOLLOW the last
/// part may be one. Empty on failure, with errno set.
[[nodiscard]] Fd open_without_links(const std::string& path, int flags, int folder = AT_FDCWD);
/// The path under /proc that opens the same file again.
[[nodiscard]] std::string path_of_descriptor(int descriptor);

/// The end to read from, and the end to write to.
[[nodiscard]] std::pair<Fd, Fd> make_pipe();

[[nodiscard]] std::pair<Fd, Fd> stream_socket_pair();

/// Two connected sockets that keep messages apart.
[[nodiscard]] std::pair<Fd, Fd> message_socket_pair();
/// Closes every descriptor of this process, the standard ones too, but those that are kept.
void close_all_but(std::vector<int> kept);

/// Reads until the end or until `limit` bytes are in.
[[nodiscard]] std::string read_up_to(int descriptor, std::size_t limit);

/// The whole of a file that the caller named. Throws InputError, naming it as `what`, if it is
/// missing, unreadable, a folder or longer than `limit`.
[[nodiscard]] std::string read_named_file(const std::string& path, std::string_view what, std::size_t limit);

/// The start of a regular file, or nothing. It never waits, even if the path has become a FIFO.
[[nodiscard]] std::optional<std::string> peek_file(const std::string& path, int folder = AT_FDCWD,
                                                   std::size_t limit = 1U << 20U);

/// Returns false, with errno set, if not everything was written.
[[nodiscard]] bool write_all(int descriptor, std::string_view bytes);
/// As write_all, but fails with ETIMEDOUT if a pipe's reader takes nothing for two seconds.
[[nodiscard]] bool write_unless_stuck(int descriptor, std::string_view bytes);
/// Writes to an existing kernel file. Returns false with errno set.
[[nodiscard]] bool write_setting(int folder, const std::string& path, std::string_view value);
/// Makes a file that must not exist yet.
void create_file(int folder, const std::string& path, std::string_view content, mode_t mode);

struct FolderEntry {
    std::string name;
    bool is_folder = false;
    bool is_link = false;
};

/// A folder's entries in no order; none if it cannot be read.
[[nodiscard]] std::vector<FolderEntry> list_folder(const std::string& path, int folder = AT_FDCWD);

/// The folder that keeps the caller from looking at a link-free path, if one does.
[[nodiscard]] std::optional<std::string> closed_folder_above(const std::string& path);

void make_folders(const std::string& path, mode_t mode);

/// Removes a file or a whole tree, following no link. Returns false if something is left.
bool remove_tree(int folder, const std::string& name);

[[nodiscard]] Fd open_null_device();

} // namespace agtsbx
