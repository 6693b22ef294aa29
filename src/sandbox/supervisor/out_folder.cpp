#include "sandbox/supervisor/out_folder.h"

#include "base/paths.h"
#include "base/units.h"
#include "os/untrusted_files.h"

#include <sys/sendfile.h>

namespace agtsbx {
namespace {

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
                const Fd inner_from = open_untrusted(from, entry.name, O_RDONLY | O_DIRECTORY);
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
        const Fd source = open_untrusted(from, name, O_RDONLY);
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

std::optional<std::string> copy_out(const Plan& plan, int temporary, const std::string& destination,
                                    const Log& log) {
    constexpr int deepest = 64;
    OutCopier copier(plan, destination);
    try {
        const Fd out = open_untrusted(temporary, "out", O_RDONLY | O_DIRECTORY);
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
