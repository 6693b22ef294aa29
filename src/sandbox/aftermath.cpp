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

/// Takes away the path, or a link that stands in place of one of its folders. Says what it did.
std::optional<std::string> take_away(const std::string& path) {
    const Fd folder = reach_folder(parent_of(path));
    if (!folder) {
        return errno == ELOOP ? take_away(parent_of(path)) : std::nullopt;
    }
    const std::string name = name_of(path);
    if (!link_status_of(name, folder.get())) {
        return std::nullopt;
    }
    // Renamed first: that takes it away from git even if it is too deep a tree to remove.
    const std::string aside =
        fmt::format("{}.agtsbx-refused-{}", name, Clock::now().time_since_epoch().count());
    if (renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) != 0) {
        return "COULD NOT REMOVE " + path;
    }
    // Outside git's own folder it may be somebody's work.
    if (path.find("/.git/") == std::string::npos || !remove_tree(folder.get(), aside)) {
        return fmt::format("moved aside, as {}, {}", aside, path);
    }
    return "removed " + path;
}

/// The run may have removed the folder, as a build's clean step does, or put a link in its place.
Fd open_or_make_folder(const std::string& path) {
    Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
    if (!folder && errno == ENOENT) {
        mkdirat(open_or_make_folder(parent_of(path)).get(), name_of(path).c_str(), 0777);
        folder = open_without_links(path, O_PATH | O_DIRECTORY);
    }
    check(folder.get(), "open {}", path);
    return folder;
}

class OutCopier {
public:
    OutCopier(const Plan& plan, std::string destination)
        : plan_(plan), destination_(std::move(destination)),
          room_(plan.limits.temp_bytes.value.value_or(UINT64_MAX)) {}

    void copy_folder(int from, int to, const std::string& prefix, int levels_left) {
        for (const FolderEntry& entry : list_folder(".", from)) {
            const std::string path = prefix + entry.name;
            const FileStatus status = link_status_of(entry.name, from).value_or(FileStatus{});
            // Git would obey a repository that the command made up.
            const bool forbidden =
                entry.name == ".git" || is_within_any(join_path(destination_, path), plan_.protected_paths);
            if (forbidden || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
                skipped_.push_back(path);
            } else if (S_ISREG(status.st_mode)) {
                copy_file(from, to, entry.name, status, path);
            } else if (levels_left == 0) {
                throw SystemError(ENAMETOOLONG, "copy " + quote(path));
            } else {
                mkdirat(to, entry.name.c_str(), 0777);
                const Fd inner_to = open_without_links(entry.name, O_PATH | O_DIRECTORY, to);
                check(inner_to.get(), "make the folder {}", quote(path));
                const Fd inner_from = open_left_behind(from, entry.name, O_RDONLY | O_DIRECTORY);
                copy_folder(check(inner_from.get(), "read {}", quote(path)), inner_to.get(), path + "/",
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
            throw SystemError(EDQUOT, "copy " + quote(path) + ": the files are larger than --tmp-size");
        }
        room_ -= size;
        const Fd source = open_left_behind(from, name, O_RDONLY);
        check(source.get(), "read {}", quote(path));
        // What is there is replaced, never written through, and only once the new file is whole.
        const std::string unfinished = fmt::format(".agtsbx-out-{}", getpid());
        const mode_t mode = (status.st_mode & S_IXUSR) != 0 ? 0777 : 0666;
        const Fd target(check(openat(to, unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                              "write {}", quote(path)));
        ssize_t count = 0;
        while ((count = sendfile(target.get(), source.get(), nullptr, gib)) > 0) {
        }
        if (count < 0 || renameat(to, unfinished.c_str(), to, name.c_str()) != 0) {
            const int error = errno;
            unlinkat(to, unfinished.c_str(), 0);
            throw SystemError(error, "write " + quote(path));
        }
    }

    const Plan& plan_;
    std::string destination_;
    std::uint64_t room_;
    Strings skipped_;
};

} // namespace

void undo_forbidden_files(const Plan& plan, Result& result, const Log& log) {
    for (const auto& [path, rule, fingerprint] : plan.guarded_paths) {
        std::optional<std::string> report;
        if (fingerprint.empty()) {
            report = take_away(path);
        } else if (fingerprint != fingerprint_of(path)) {
            report = "COULD NOT PROTECT " + path;
        }
        if (report) {
            result.denials.push_back({DenialKind::path, path, {}, rule, ""});
            log.error(fmt::format("{}, which the run wrote: {}", *report, rule));
        }
    }
}

std::optional<std::string> copy_out(const Plan& plan, int temporary, const std::string& destination,
                                    const Log& log) {
    constexpr int deepest = 64;
    OutCopier copier(plan, destination);
    try {
        const Fd out = open_left_behind(temporary, "out", O_RDONLY | O_DIRECTORY);
        copier.copy_folder(check(out.get(), "read $AGTSBX_OUT"), open_or_make_folder(destination).get(), "",
                           deepest);
    } catch (const SystemError& error) {
        return fmt::format("--out: {}", error.what());
    }
    if (const Strings& skipped = copier.skipped(); !skipped.empty()) {
        log.warning(
            fmt::format("--out copies regular files only, and none to a protected path; it left out {}{}",
                        quote(skipped.front()),
                        skipped.size() > 1 ? fmt::format(" and {} more", skipped.size() - 1) : ""));
    }
    return std::nullopt;
}

} // namespace agtsbx
