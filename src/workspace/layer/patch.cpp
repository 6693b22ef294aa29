#include "workspace/layer/patch.h"

#include "base/units.h"
#include "os/program.h"
#include "workspace/layer/disk.h"

#include <sys/sendfile.h>

namespace agtsbx {
namespace {

Fd open_scratch_file(const std::string& path) {
    return Fd(check(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "write {}", path));
}

void run_git(const std::string& repository, Strings arguments, int input = -1, int output = -1) {
    const Fd errors = memory_file();
    arguments.insert(arguments.begin(), "git");
    HostProgram git(arguments, {input,
                                output,
                                errors.get(),
                                "",
                                {"GIT_DIR=" + repository, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
                                 "GIT_CONFIG_GLOBAL=/dev/null"}});
    if (git.wait() != 0) {
        throw Error(Reason::host_error,
                    fmt::format("git {} failed: {}", arguments[1], trim(content_of(errors, kib))));
    }
}

/// As git reads it, whatever bytes it holds.
std::string quoted_for_git(const std::string& path) {
    std::string text = "\"";
    for (const unsigned char byte : path) {
        text += fmt::format("\\{:03o}", byte);
    }
    return text + "\"";
}

void write_file(int stream, const std::string& path, const Item& item) {
    const bool is_link = S_ISLNK(item.status.st_mode);
    const std::string target = is_link ? read_link(item.location).value_or("") : "";
    const Fd file = is_link ? Fd()
                            : Fd(check(open_without_links(item.location, O_RDONLY | O_NONBLOCK).release(),
                                       "read {}", item.location));
    auto left = is_link ? target.size() : static_cast<std::size_t>(status_of(file.get()).st_size);
    const char* mode = is_link ? "120000" : (item.status.st_mode & S_IXUSR) != 0 ? "100755" : "100644";
    check(write_all(stream,
                    fmt::format("M {} inline {}\ndata {}\n{}", mode, quoted_for_git(path), left, target))
              ? 0
              : -1,
          "make the patch");
    while (!is_link && left > 0) {
        const ssize_t count = check(sendfile(stream, file.get(), nullptr, left), "make the patch");
        check(count == 0 ? (errno = ESTALE, -1) : 0, "read {}", item.location);
        left -= static_cast<std::size_t>(count);
    }
}

/// One side of the changes, as a commit for git fast-import.
void write_side(int stream, const char* branch, const Changes& changes, std::optional<Item> Change::*side) {
    check(write_all(stream, fmt::format("commit refs/heads/{}\ncommitter <> 0 +0000\ndata 0\n", branch)) ? 0
                                                                                                         : -1,
          "make the patch");
    for (const Change& change : changes) {
        const std::optional<Item>& item = change.*side;
        if (item && !item->is_folder() && is_ordinary(item->status) && !is_within_git(change)) {
            write_file(stream, change.path, *item);
        }
    }
}

} // namespace

bool is_within_git(const Change& change) {
    return contains(split(lowercase(change.path), "/"), ".git");
}

Fd make_patch(const Changes& changes, const std::string& scratch) {
    remove_tree(AT_FDCWD, scratch);
    try {
        make_folders(scratch, 0700);
        run_git(scratch, {"init", "--quiet", "--bare", "--template="});
        const Fd stream = open_scratch_file(scratch + "/stream");
        with_owner_rights([&] {
            write_side(stream.get(), "before", changes, &Change::before);
            write_side(stream.get(), "after", changes, &Change::after);
        });
        lseek(stream.get(), 0, SEEK_SET);
        run_git(scratch, {"fast-import", "--quiet"}, stream.get());
        Fd patch = open_scratch_file(scratch + "/patch");
        run_git(scratch, {"diff-tree", "-r", "--patch", "--binary", "before", "after"}, -1, patch.get());
        lseek(patch.get(), 0, SEEK_SET);
        remove_tree(AT_FDCWD, scratch);
        return patch;
    } catch (const Error&) {
        remove_tree(AT_FDCWD, scratch);
        throw;
    }
}

} // namespace agtsbx
