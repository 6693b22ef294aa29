#include "sandbox/aftermath.h"

#include "base/paths.h"
#include "base/units.h"

#include <sys/sendfile.h>

namespace agtsbx {
namespace {

/// The run may have closed its own files to its own user, who can open them up again.
Fd open_left_behind(int folder, const std::string& name, int flags) {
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

/// As open_left_behind for a folder, and for each folder on the way that the run has closed.
Fd reach_folder(const std::string& path) {
    Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
    if (!folder && errno == EACCES) {
        return open_left_behind(reach_folder(parent_of(path)).get(), name_of(path), O_PATH | O_DIRECTORY);
    }
    return folder ? open_left_behind(AT_FDCWD, path, O_PATH | O_DIRECTORY) : Fd();
}

/// Removes the path, or a link that stands in place of one of its folders. Returns what it found.
std::optional<std::string> remove_if_made(const std::string& path, bool& removed) {
    const Fd folder = reach_folder(parent_of(path));
    if (!folder) {
        return errno == ELOOP ? remove_if_made(parent_of(path), removed) : std::nullopt;
    }
    if (!link_status_of(name_of(path), folder.get())) {
        return std::nullopt;
    }
    // Renamed first: that takes it away from git even if it is too deep a tree to remove.
    const std::string aside =
        fmt::format("{}.agtsbx-refused-{}", name_of(path), Clock::now().time_since_epoch().count());
    removed = renameat(folder.get(), name_of(path).c_str(), folder.get(), aside.c_str()) == 0;
    remove_tree(folder.get(), aside);
    return path;
}

class OutCopier {
public:
    explicit OutCopier(Limit most_bytes) : room_(most_bytes.value_or(UINT64_MAX)) {}

    void copy_folder(int from, int to, const std::string& prefix, int levels_left) {
        for (const FolderEntry& entry : list_folder(".", from)) {
            const std::string path = prefix + entry.name;
            const FileStatus status = link_status_of(entry.name, from).value_or(FileStatus{});
            if (S_ISREG(status.st_mode)) {
                copy_file(from, to, entry.name, status, path);
            } else if (!S_ISDIR(status.st_mode) || entry.name == ".git") {
                skipped_.push_back(path); // Git would obey a repository that the command made up.
            } else if (levels_left == 0) {
                throw SystemError(ENAMETOOLONG, "copy " + quoted(path));
            } else {
                mkdirat(to, entry.name.c_str(), 0777);
                const Fd inner_to = open_without_links(entry.name, O_PATH | O_DIRECTORY, to);
                check(inner_to.get(), "make the folder {}", quoted(path));
                const Fd inner_from = open_left_behind(from, entry.name, O_RDONLY | O_DIRECTORY);
                copy_folder(check(inner_from.get(), "read {}", quoted(path)), inner_to.get(), path + "/",
                            levels_left - 1);
            }
        }
    }

    [[nodiscard]] const Strings& skipped() const { return skipped_; }

private:
    void copy_file(int from, int to, const std::string& name, const FileStatus& status,
                   const std::string& path) {
        // Holes and hard links cost nothing inside, and would fill the host's disk.
        const auto size = static_cast<std::uint64_t>(status.st_size);
        if (size > room_) {
            throw SystemError(EDQUOT, "copy " + quoted(path) + ": the files are larger than --tmp-size");
        }
        room_ -= size;
        const Fd source = open_left_behind(from, name, O_RDONLY);
        check(source.get(), "read {}", quoted(path));
        // What is there is replaced, never written through, and only once the new file is whole.
        const std::string unfinished = fmt::format(".agtsbx-out-{}", getpid());
        const mode_t mode = (status.st_mode & S_IXUSR) != 0 ? 0777 : 0666;
        const Fd target(check(openat(to, unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                              "write {}", quoted(path)));
        ssize_t count = 0;
        while ((count = sendfile(target.get(), source.get(), nullptr, gib)) > 0) {
        }
        if (count < 0 || renameat(to, unfinished.c_str(), to, name.c_str()) != 0) {
            const int error = errno;
            unlinkat(to, unfinished.c_str(), 0);
            throw SystemError(error, "write " + quoted(path));
        }
    }

    std::uint64_t room_;
    Strings skipped_;
};

} // namespace

void undo_forbidden_files(const Plan& plan, Result& result, const Log& log) {
    for (const auto& [path, rule] : plan.kept_absent) {
        bool removed = false;
        if (const std::optional<std::string> made = remove_if_made(path, removed)) {
            result.denials.push_back({DenialKind::path, *made, {}, rule, ""});
            log.error(fmt::format("{} {}, which the run made: {}", removed ? "removed" : "COULD NOT REMOVE",
                                  *made, rule));
        }
    }
}

std::optional<std::string> copy_out(const Plan& plan, int temporary, int destination, const Log& log) {
    constexpr int deepest = 64;
    OutCopier copier(plan.limits.temp_bytes.value);
    try {
        const Fd out = open_left_behind(temporary, "out", O_RDONLY | O_DIRECTORY);
        copier.copy_folder(check(out.get(), "read $AGTSBX_OUT"), destination, "", deepest);
    } catch (const SystemError& error) {
        return fmt::format("--out: {}", error.what());
    }
    if (const Strings& skipped = copier.skipped(); !skipped.empty()) {
        log.warning(fmt::format("--out copies regular files only, and no .git; it left out {}{}",
                                quoted(skipped.front()),
                                skipped.size() > 1 ? fmt::format(" and {} more", skipped.size() - 1) : ""));
    }
    return std::nullopt;
}

} // namespace agtsbx
