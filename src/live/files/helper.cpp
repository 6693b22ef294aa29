#include "live/files/helper.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/units.h"
#include "live/files/archive.h"
#include "os/log.h"
#include "os/resolve.h"

#include <csignal>
#include <filesystem>
#include <sys/prctl.h>

namespace agtsbx {
namespace {

void write_output(std::string_view bytes) {
    check(write_all(STDOUT_FILENO, bytes) ? 0 : -1, "pass the file on");
}

/// Returns how many bytes there were.
std::uint64_t read_to_end(int source, const std::string& name, const ByteSink& take) {
    std::string buffer(256 * kib, 0);
    std::uint64_t total = 0;
    for (ssize_t count = 0; (count = check(read(source, buffer.data(), buffer.size()), "read {}", name)) > 0;
         total += count) {
        take({buffer.data(), static_cast<std::size_t>(count)});
    }
    return total;
}

std::string link_free_path(const std::string& path) {
    std::array<char, PATH_MAX> here{};
    check(getcwd(here.data(), here.size()) != nullptr ? 0 : -1, "find the current folder");
    return resolve(join_path(here.data(), path)).path;
}

/// Anything but a regular file could keep a reader waiting, or never end.
void expect_regular(const FileStatus& status, const std::string& attempt) {
    if (!S_ISREG(status.st_mode)) {
        throw SystemError(S_ISDIR(status.st_mode) ? EISDIR : EINVAL,
                          attempt + ", which is not a regular file");
    }
}

void read_one_file(const std::string& path, std::uint64_t offset) {
    const Fd file(
        check(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), "read {}", quote(path)));
    expect_regular(status_of(file.get()), "read " + quote(path));
    check(offset == 0 ? 0 : lseek(file.get(), static_cast<off_t>(offset), SEEK_SET), "seek in {}",
          quote(path));
    read_to_end(file.get(), quote(path), write_output);
}

void write_one_file(const std::string& as_written, std::uint64_t size) {
    const std::string path = link_free_path(as_written);
    const std::string attempt = "write " + quote(as_written);
    const std::optional<FileStatus> old = status_of(path);
    if (old) {
        expect_regular(*old, attempt);
        check(access(path.c_str(), W_OK), "{}", attempt);
    }
    make_folders(parent_of(path), 0777);
    const std::string draft = join_path(parent_of(path), draft_file_name());
    Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    // A file that is mounted by itself has no folder to write beside it.
    const bool is_in_place = !file && old && (errno == EROFS || errno == EACCES);
    file = is_in_place ? Fd(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)) : std::move(file);
    check(file.get(), "{}", attempt);
    try {
        const auto keep = [&](std::string_view bytes) {
            check(write_all(file.get(), bytes) ? 0 : -1, "{}", attempt);
        };
        if (const std::uint64_t count = read_to_end(STDIN_FILENO, "the new content", keep); count != size) {
            throw InputError("cannot {}: {} bytes came, and {} were announced", attempt, count, size);
        }
        if (old) {
            fchmod(file.get(), old->st_mode & 0777);
        }
        check(is_in_place ? 0 : rename(draft.c_str(), path.c_str()), "{}", attempt);
    } catch (const Error&) {
        unlink(draft.c_str());
        throw;
    }
}

void list_entries(const std::string& path) {
    const Fd folder(check(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "list {}", quote(path)));
    std::vector<FolderEntry> entries = list_folder(".", folder.get());
    std::ranges::sort(entries, {}, &FolderEntry::name);
    for (const FolderEntry& entry : entries) {
        const FileStatus status = link_status_of(entry.name, folder.get()).value_or(FileStatus{});
        write_output(to_line({{"name", entry.name},
                              {"type", entry.is_folder           ? "folder"
                                       : entry.is_link           ? "link"
                                       : S_ISREG(status.st_mode) ? "file"
                                                                 : "other"},
                              {"size", status.st_size},
                              {"modified", iso_time(status.st_mtime * second_ms)}}));
    }
}

void remove_path(const std::string& path) {
    std::error_code error;
    if (std::filesystem::remove_all(path, error) == 0 || error) {
        throw SystemError(error ? error.value() : ENOENT, "remove " + quote(path));
    }
}

void unpack_input(const std::string& path, const std::string& name) {
    const auto [folder, top] = place_for_copy(path, link_free_path(path), name);
    Unpacker unpacker(find_folder(folder), folder, top, {});
    read_to_end(STDIN_FILENO, "the copy", [&](std::string_view bytes) { unpacker.feed(bytes); });
    if (const std::optional<std::string> remark = unpacker.finish()) {
        Log().warning(*remark);
    }
}

void operate_on_file(const Strings& arguments) {
    const auto is = [&](std::string_view verb, std::size_t count) {
        return arguments.size() == count && arguments.front() == verb;
    };
    if (is("read", 2) || is("read", 3)) {
        read_one_file(arguments[1], arguments.size() > 2 ? parse_count(arguments[2]) : 0);
    } else if (is("write", 3)) {
        write_one_file(arguments[1], parse_count(arguments[2]));
    } else if (is("list", 2)) {
        list_entries(arguments[1]);
    } else if (is("remove", 2)) {
        remove_path(arguments[1]);
    } else if (is("pack", 2)) {
        const std::string path = link_free_path(arguments[1]);
        pack_tree(find_folder(parent_of(path)), path, write_output);
    } else if (is("unpack", 3)) {
        unpack_input(arguments[1], arguments[2]);
    } else {
        throw InputError("{} is no file operation", command_line(arguments));
    }
}

int status_for_errno(int code) {
    if (code == ENOENT || code == ENOTDIR) {
        return file_status::missing;
    }
    if (code == EACCES || code == EPERM || code == EROFS) {
        return file_status::forbidden;
    }
    return code == ENOSPC || code == EDQUOT || code == EFBIG ? file_status::no_room : file_status::failed;
}

} // namespace

int run_file_helper(const Strings& arguments) {
    prctl(PR_SET_DUMPABLE, 0); // So that no command can reach its pipes from now on.
    // A write that fails must be an error, after which the draft is removed.
    std::ignore = signal(SIGXFSZ, SIG_IGN);
    std::ignore = signal(SIGPIPE, SIG_IGN);
    try {
        operate_on_file(arguments);
        return 0;
    } catch (const SystemError& error) {
        Log().error(error.what());
        return status_for_errno(error.code());
    } catch (const Error& error) {
        Log().error(error.what());
        return file_status::failed;
    }
}

} // namespace agtsbx
