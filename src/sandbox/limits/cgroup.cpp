#include "sandbox/limits/cgroup_versions.h"

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"
#include "plan/plan.h"
#include "sandbox/host/stale_folders.h"

#include <linux/magic.h>
#include <sys/vfs.h>

namespace agtsbx {
namespace {

constexpr const char* cgroup_root = "/sys/fs/cgroup";

bool holds_this_process(const std::string& folder) {
    return contains(split(peek_file(folder + "/cgroup.procs").value_or(""), "\n"), std::to_string(getpid()));
}

} // namespace

bool host_has_cgroup_v2() {
    struct statfs filesystem {};
    return statfs(cgroup_root, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

std::optional<std::string> own_cgroup_folder(const std::string& controller) {
    const auto read = [] { return split(peek_file("/proc/self/cgroup").value_or(""), "\n"); };
    // Version 1 is asked once for each controller. On version 2, systemd may move this process.
    static const Strings first_read = read();
    for (const std::string& line : controller.empty() ? read() : first_read) {
        const std::size_t first = line.find(':');
        const std::size_t second = line.find(':', first + 1);
        const std::string controllers = line.substr(first + 1, second - first - 1);
        if (controller.empty() ? !controllers.empty() : !contains(split(controllers, ","), controller)) {
            continue;
        }
        const std::string mount = join_path(cgroup_root, controllers);
        const std::string folder = normalise(mount + line.substr(second + 1));
        if (is_within(folder, mount) && exists(folder + "/cgroup.procs")) {
            return folder;
        }
        // A container may have its own cgroup mounted as if it were the top.
        return holds_this_process(mount) ? std::optional(mount) : std::nullopt;
    }
    return std::nullopt;
}

std::uint64_t cgroup_number(const Fd& folder, const char* file, std::string_view label) {
    return labelled_number(peek_file(file, folder.get()).value_or(""), label);
}

void set_cgroup_value(const Fd& folder, const char* file, const std::string& value) {
    check(write_setting(folder.get(), file, value) ? 0 : -1, "set the cgroup's {} to {}", file, value);
}

Fd open_entrance(const Fd& folder, const char* file) {
    return Fd(check(openat(folder.get(), file, O_WRONLY | O_CLOEXEC), "open the cgroup's {}", file));
}

void remove_cgroup(const std::string& path) {
    constexpr int most_tries = 200;
    constexpr unsigned pause_microseconds = 500;
    for (int tries = 0; tries < most_tries && rmdir(path.c_str()) != 0 && errno == EBUSY; ++tries) {
        usleep(pause_microseconds);
    }
}

void sweep_cgroups(const std::string& parent) {
    sweep_stale_folders(parent, [](const std::string& path) { rmdir(path.c_str()); });
}

std::unique_ptr<Cgroup> make_cgroup(const Limits& limits, const std::string& run_id) {
    try {
        const std::string name = folder_name_for(run_id);
        return host_has_cgroup_v2() ? make_cgroup_v2(limits, name) : make_cgroup_v1(limits, name);
    } catch (const SystemError& error) {
        return std::make_unique<Cgroup>(CgroupAbilities{.note = error.what()});
    }
}

CgroupAbilities abilities_of_container(bool holds_limits) {
    return {holds_limits, holds_limits, holds_limits,
            holds_limits ? "the engine's" : "the engine has not set each of the limits"};
}

CgroupAbilities probe_cgroup(const Backend& backend) {
    if (backend.has_image) {
        return abilities_of_container(true);
    }
    return host_has_cgroup_v2() ? probe_cgroup_v2() : probe_cgroup_v1();
}

} // namespace agtsbx
