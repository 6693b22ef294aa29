#include "workspace/layer/disk.h"

#include "base/paths.h"
#include "base/random.h"
#include "base/units.h"
#include "os/helper_process.h"

#include <csignal>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

namespace agtsbx {
namespace {

constexpr int record_format = 1;

bool is_lack_of_room(int error) {
    return error == ENOSPC || error == EDQUOT;
}

void add_sizes(int folder, int levels_left, std::uint64_t enough, std::uint64_t& total) {
    for (const FolderEntry& entry : list_folder(".", folder)) {
        const FileStatus status = link_status_of(entry.name, folder).value_or(FileStatus{});
        // Holes count, because a commit writes them out. So does each entry, because inodes run out too.
        const auto bytes = static_cast<std::uint64_t>(std::max(status.st_size, status.st_blocks * 512));
        total += std::min(std::max(bytes, kib), UINT64_MAX - total);
        if (total > enough) {
            return;
        }
        if (entry.is_folder && levels_left == 0) {
            total = UINT64_MAX; // What cannot be counted could be anything.
        } else if (entry.is_folder) {
            add_sizes(open_without_links(entry.name, O_PATH | O_DIRECTORY, folder).get(), levels_left - 1,
                      enough, total);
        }
    }
}

} // namespace

std::string stages_in(const std::string& state_folder) {
    if (state_folder.empty()) {
        throw InputError("a stage needs a state folder; set HOME or AGTSBX_STATE_DIR");
    }
    return state_folder + "/stages/v1";
}

std::string sessions_in(const std::string& state_folder) {
    if (state_folder.empty()) {
        throw InputError("a session needs a state folder; set HOME or AGTSBX_STATE_DIR");
    }
    return state_folder + "/sessions/v1";
}

bool in_own_user_namespace(int more_clone_flags, const std::function<void()>& work) {
    const std::string user_map = fmt::format("{0} {0} 1", geteuid());
    const std::string group_map = fmt::format("{0} {0} 1", getegid());
    bool has_begun = false;
    try {
        in_helper_process(CLONE_NEWUSER | more_clone_flags, [&] {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            has_begun = write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") &&
                        write_setting(AT_FDCWD, "/proc/self/gid_map", group_map) &&
                        write_setting(AT_FDCWD, "/proc/self/uid_map", user_map);
            if (has_begun) {
                work();
            }
        });
    } catch (const SystemError&) {
        if (has_begun) {
            throw;
        }
    }
    return has_begun;
}

/// In a user namespace of its own, a process may override the modes of its own user's files.
void with_owner_rights(const std::function<void()>& work) {
    if (geteuid() == 0 || !in_own_user_namespace(0, work)) {
        work();
    }
}

void save_record(const std::string& path, Json record, Durability durability) {
    record["format"] = record_format;
    std::string bytes;
    Json::to_cbor(record, bytes);
    const std::string unfinished = path + ".new";
    const bool syncs = durability == Durability::power_loss;
    const Fd file(
        check(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "write {}", path));
    check(write_all(file.get(), bytes) && (!syncs || fsync(file.get()) == 0)
              ? rename(unfinished.c_str(), path.c_str())
              : -1,
          "write {}", path);
    check(syncs ? fsync(Fd(open(parent_of(path).c_str(), O_RDONLY | O_CLOEXEC)).get()) : 0, "write {}", path);
}

Json load_record(const std::string& path) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno == ENOENT) {
        return {};
    }
    Json record = Json::from_cbor(read_up_to(check(file.get(), "read {}", path), 4 * gib), true, false);
    if (!record.is_object() || record.value("format", Json()) != record_format) {
        throw Error(
            Reason::state_unavailable,
            fmt::format("{} is damaged, or was written by a newer agtsbx; it has been left as it is", path));
    }
    return record;
}

Strings folders_with_record(const std::string& parent, const std::string& record) {
    Strings names;
    for (const FolderEntry& entry : list_folder(parent)) {
        if (!entry.name.starts_with('.') && exists(join_path(parent, entry.name + "/" + record))) {
            names.push_back(entry.name);
        }
    }
    std::ranges::sort(names);
    return names;
}

void copy_entry(const std::string& from, mode_t mode, int folder, const std::string& path) {
    if (S_ISLNK(mode)) {
        check(symlinkat(read_link(from).value_or("").c_str(), folder, path.c_str()), "copy {}", from);
        return;
    }
    const Fd source(check(open_without_links(from, O_RDONLY | O_NONBLOCK).release(), "read {}", from));
    const Fd target(
        check(openat(folder, path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "copy {}", from));
    // The first call can share the blocks, and the second works between any two file systems.
    while (copy_file_range(source.get(), nullptr, target.get(), nullptr, gib, 0) > 0) {
    }
    while (check(sendfile(target.get(), source.get(), nullptr, gib), "copy {}", from) > 0) {
    }
    check(fchmod(target.get(), mode & 0777), "copy {}", from);
}

bool is_disk_full(const std::string& folder) {
    const Fd trial(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600));
    return (!trial || !write_all(trial.get(), std::string(mib, 'x'))) && is_lack_of_room(errno);
}

void throw_away(const std::string& path) {
    const std::string prefix = ".trash-";
    const std::string parent = parent_of(path);
    if (rename(path.c_str(), join_path(parent, prefix + random_id()).c_str()) != 0 && errno != ENOENT) {
        check(is_lack_of_room(errno) ? 0 : -1, "remove {}", path);
        // The records go first, so that what a crash leaves is not taken for the whole.
        for (const FolderEntry& entry : list_folder(path)) {
            unlink(join_path(path, entry.name).c_str());
        }
        remove_tree(AT_FDCWD, path);
    }
    for (const FolderEntry& entry : list_folder(parent)) {
        if (entry.name.starts_with(prefix)) {
            remove_tree(AT_FDCWD, join_path(parent, entry.name));
        }
    }
}

Fd lock_file(const std::string& path, bool wait) {
    for (;;) {
        make_folders(parent_of(path), 0700);
        Fd file(check(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600), "lock {}", path));
        if (flock(file.get(), LOCK_EX | (wait ? 0 : LOCK_NB)) != 0) {
            check(errno == EWOULDBLOCK ? 0 : -1, "lock {}", path);
            return {};
        }
        // Its last holder may have removed it.
        if (id_of(status_of(path).value_or(FileStatus{})) == id_of(status_of(file.get()))) {
            return file;
        }
    }
}

std::uint64_t measure_tree(const std::string& path, std::uint64_t enough) {
    std::uint64_t total = 0;
    with_owner_rights([&] {
        add_sizes(open_without_links(path, O_PATH | O_DIRECTORY).get(), deepest_folder, enough, total);
    });
    return total;
}

} // namespace agtsbx
