// Version 1 has a tree for each controller, though some controllers share one.

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"
#include "sandbox/host/stale_folders.h"
#include "sandbox/limits/cgroup_versions.h"

#include <map>
#include <sys/eventfd.h>

namespace agtsbx {
namespace {

/// The caller's cgroup for each controller beneath which it may make one.
using Parents = std::map<std::string, std::string>;

Parents writable_parents() {
    Parents parents;
    for (const char* controller : {"memory", "cpu", "cpuacct", "pids"}) {
        const std::optional<std::string> folder = own_cgroup_folder(controller);
        if (folder && faccessat(AT_FDCWD, folder->c_str(), W_OK, AT_EACCESS) == 0) {
            parents[controller] = *folder;
        }
    }
    return parents;
}

CgroupAbilities abilities_with(const Parents& parents) {
    CgroupAbilities abilities{parents.contains("memory"), parents.contains("cpu"), parents.contains("pids"),
                              "version 1"};
    if (!abilities.all()) {
        abilities.note = "the caller may not make a cgroup (version 1) for each of memory, cpu and pids";
    }
    return abilities;
}

/// One folder in one tree.
class Member {
public:
    explicit Member(std::string path) : path_(std::move(path)), folder_(make_locked_folder(path_, 0700)) {
        check(folder_.get(), "make the cgroup {}", path_);
    }
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member() { remove_cgroup(path_); }

    [[nodiscard]] const Fd& folder() const { return folder_; }

private:
    std::string path_;
    Fd folder_;
};

class CgroupV1 final : public Cgroup {
public:
    CgroupV1(const Limits& limits, const std::string& name, Parents parents)
        : Cgroup(abilities_with(parents)), parents_(std::move(parents)) {
        for (const auto& [controller, parent] : parents_) {
            members_.try_emplace(parent, join_path(parent, name));
        }
        if (const Limit bytes = limits.memory_bytes.value; bytes && abilities().memory) {
            limit_memory(*bytes);
        }
        limit_cpu(limits.cpu_thousandths.value);
        if (const Limit tasks = task_bound(limits); tasks && abilities().tasks) {
            set_cgroup_value(folder("pids"), "pids.max", std::to_string(*tasks));
        }
    }

    void limit_cpu(Limit share) const override {
        if (share && abilities().cpu) {
            const std::string quota = std::to_string(*share * cpu_period_microseconds / 1000);
            // EINVAL: the caller's own cgroup has a smaller share, which then holds for the run too.
            const bool set = write_setting(folder("cpu").get(), "cpu.cfs_quota_us", quota);
            check(set || errno == EINVAL ? 0 : -1, "set the cgroup's CPU share");
        }
    }

    [[nodiscard]] std::array<Fd, 4> entrances() const override {
        // A thread that moves itself through "tasks" spares the kernel a global lock.
        std::array<Fd, 4> files;
        std::ranges::transform(members_, files.begin(), [](const auto& entry) {
            return open_entrance(entry.second.folder(), "tasks");
        });
        return files;
    }

    [[nodiscard]] int memory_alarm() const override { return alarm_.get(); }

    [[nodiscard]] bool ran_out_of_memory() const override {
        if (!abilities().memory) {
            return false;
        }
        // The alarm rings before the kill is counted, but also when a cgroup further up runs out.
        eventfd_t rings = 0;
        const bool hit_own_limit =
            eventfd_read(alarm_.get(), &rings) == 0 && peak_memory() >= limit_bytes_ / 100 * 99;
        ran_out_ = ran_out_ || hit_own_limit || memory_kills() > 0;
        return ran_out_;
    }

    [[nodiscard]] std::uint64_t memory_kills() const override {
        return abilities().memory ? cgroup_number(folder("memory"), "memory.oom_control", "oom_kill ") : 0;
    }

    [[nodiscard]] std::optional<std::uint64_t> peak_memory() const override {
        return abilities().memory
                   ? std::optional(cgroup_number(folder("memory"), "memory.max_usage_in_bytes"))
                   : std::nullopt;
    }

    [[nodiscard]] std::optional<double> cpu_seconds() const override {
        if (!parents_.contains("cpuacct")) {
            return std::nullopt;
        }
        return static_cast<double>(cgroup_number(folder("cpuacct"), "cpuacct.usage")) / 1e9;
    }

    void sweep() const override {
        for (const auto& [parent, member] : members_) {
            sweep_cgroups(parent);
        }
    }

private:
    [[nodiscard]] const Fd& folder(const std::string& controller) const {
        return members_.at(parents_.at(controller)).folder();
    }

    void limit_memory(std::uint64_t bytes) {
        const Fd& memory = folder("memory");
        limit_bytes_ = bytes;
        set_cgroup_value(memory, "memory.limit_in_bytes", std::to_string(bytes));
        // This one is memory plus swap. Where swap is not accounted, keep the run from using any.
        if (!write_setting(memory.get(), "memory.memsw.limit_in_bytes", std::to_string(bytes))) {
            set_cgroup_value(memory, "memory.swappiness", "0");
        }
        // The kernel kills one process, and the supervisor has to end the rest.
        alarm_ = Fd(check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event"));
        const Fd control(
            check(openat(memory.get(), "memory.oom_control", O_RDONLY | O_CLOEXEC), "watch the cgroup"));
        set_cgroup_value(memory, "cgroup.event_control", fmt::format("{} {}", alarm_.get(), control.get()));
    }

    Parents parents_;
    std::map<std::string, Member> members_; ///< By parent.
    Fd alarm_;
    std::uint64_t limit_bytes_ = 0;
    mutable bool ran_out_ = false; ///< Reading the alarm clears it.
};

} // namespace

CgroupAbilities probe_cgroup_v1() {
    return abilities_with(writable_parents());
}

std::unique_ptr<Cgroup> make_cgroup_v1(const Limits& limits, const std::string& name) {
    return std::make_unique<CgroupV1>(limits, name, writable_parents());
}

} // namespace agtsbx
