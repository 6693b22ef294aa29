#include "plan/protect/repository_search.h"

#include "base/paths.h"
#include "os/files.h"

#include <array>
#include <linux/magic.h>
#include <sys/vfs.h>

namespace agtsbx {
namespace {

/// A protected clone cannot be removed, which would break these tools. Only names count, for a command could
/// plant a marker such as CACHEDIR.TAG.
bool belongs_to_a_tool(std::string_view name) {
    constexpr auto names = std::to_array<std::string_view>(
        {".git", "node_modules", "_deps", ".build", ".cache", ".cargo", ".terraform", ".tox", ".venv"});
    return contains(names, name);
}

bool is_bare_repository(const std::string& folder) {
    return link_status_of(folder + "/HEAD") && is_folder(folder + "/objects") && is_folder(folder + "/refs");
}

/// On these file systems a folder with two links has no subfolder, so its files need not be listed.
std::optional<dev_t> device_that_counts_subfolders(const std::string& folder) {
    struct statfs disk {};
    const std::optional<FileStatus> status = status_of(folder);
    const bool counts =
        statfs(folder.c_str(), &disk) == 0 &&
        (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC);
    return counts && status ? std::optional(status->st_dev) : std::nullopt;
}

class RepositoryFinder {
public:
    explicit RepositoryFinder(const std::string& top)
        : top_(top), counting_device_(device_that_counts_subfolders(top)) {}

    /// Level by level, so that it is the deepest that are left out.
    RepositorySearch search() {
        Strings level = {top_};
        std::size_t searched = 0;
        for (int depth = 0; !level.empty(); ++depth) {
            Strings next;
            for (const std::string& folder : level) {
                if (++searched > most_searched_folders) {
                    found_.depth_reached = depth - 1;
                    return std::move(found_);
                }
                look_into(folder, next);
            }
            level = std::move(next);
        }
        return std::move(found_);
    }

private:
    void look_into(const std::string& folder, Strings& subfolders) {
        const std::optional<FileStatus> status = link_status_of(folder);
        if (!status || !S_ISDIR(status->st_mode) || belongs_to_a_tool(name_of(folder))) {
            return;
        }
        constexpr mode_t searchable = S_IRUSR | S_IXUSR;
        if (geteuid() != 0 && status->st_uid == geteuid() && (status->st_mode & searchable) != searchable) {
            found_.closed_folders.push_back(folder);
        } else if (folder.ends_with(".git") && is_bare_repository(folder)) {
            found_.repositories.push_back(folder);
        } else if (status->st_nlink == 2 && status->st_dev == counting_device_) {
            if (link_status_of(folder + "/.git")) {
                found_.repositories.push_back(folder);
            }
        } else {
            for (const FolderEntry& entry : list_folder(folder)) {
                if (entry.name == ".git") {
                    found_.repositories.push_back(folder);
                } else if (entry.is_folder) {
                    subfolders.push_back(join_path(folder, entry.name));
                }
            }
        }
    }

    std::string top_;
    std::optional<dev_t> counting_device_;
    RepositorySearch found_;
};

} // namespace

Strings find_repositories_around(const std::string& path) {
    Strings found;
    for (std::string folder = path;; folder = parent_of(folder)) {
        if (link_status_of(join_path(folder, ".git")) || is_bare_repository(folder)) {
            found.push_back(folder);
        }
        if (folder == "/") {
            return found;
        }
    }
}

RepositorySearch find_repositories_beneath(const std::string& folder) {
    return RepositoryFinder(folder).search();
}

} // namespace agtsbx
