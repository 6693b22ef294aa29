// Version 2 has one tree, and a rule: below the top, a cgroup that holds processes cannot give
// controllers to its children. So agtsbx needs the top, or a cgroup that it has to itself, such as a
// delegated systemd scope.

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"
#include "sandbox/host/stale_folders.h"
#include "sandbox/limits/cgroup_versions.h"

#include <tuple>

namespace agtsbx {
namespace {

constexpr const char* servers_leaf = "agtsbx-server";

struct Site {
    std::string parent;
    Strings controllers;        ///< Those of memory, cpu and pids that a child can have.
    Strings to_enable;          ///< Those of them that children do not get yet.
    bool must_move_out = false; ///< The supervisor has to leave the parent for a leaf first.
    CgroupAbilities abilities;
};

Strings words_in(const std::string& file) {
    return split(peek_file(file).value_or(""), " \n");
}

Site find_site() {
    Site site;
    site.parent = own_cgroup_folder("").value_or("");
    const bool is_servers = name_of(site.parent) == servers_leaf;
    site.parent = is_servers ? parent_of(site.parent) : site.parent;
    if (site.parent.empty() || access(site.parent.c_str(), W_OK) != 0 ||
        access((site.parent + "/cgroup.procs").c_str(), W_OK) != 0) {
        site.abilities.note = "the caller's cgroup (version 2) is not delegated to it";
        return site;
    }
    site.must_move_out =
        !is_servers && exists(site.parent + "/cgroup.type"); // Only the very top has no type.
    if (site.must_move_out && words_in(site.parent + "/cgroup.procs").size() > 1) {
        site.abilities.note = "the caller shares its cgroup (version 2) with other processes";
        return site;
    }
    const Strings enabled = words_in(site.parent + "/cgroup.subtree_control");
    for (const std::string& controller : words_in(site.parent + "/cgroup.controllers")) {
        if (controller == "memory" || controller == "cpu" || controller == "pids") {
            site.controllers.push_back(controller);
            if (!contains(enabled, controller)) {
                site.to_enable.push_back(controller);
            }
        }
    }
    site.abilities = {contains(site.controllers, "memory"), contains(site.controllers, "cpu"),
                      contains(site.controllers, "pids"), "version 2"};
    if (!site.abilities.all()) {
        site.abilities.note =
            "the caller's cgroup (version 2) lacks one of the memory, cpu and pids controllers";
    }
    return site;
}

class CgroupV2 : public Cgroup {
public:
    CgroupV2(Site site, const std::string& name)
        : Cgroup(site.abilities), site_(std::move(site)), path_(join_path(site_.parent, name)) {}
    CgroupV2(const CgroupV2&) = delete;
    CgroupV2& operator=(const CgroupV2&) = delete;

    ~CgroupV2() override {
        remove_cgroup(path_);
        if (leaf_) {
            // Left as it was found, so that the next run in the same scope can do the same.
            std::ignore = change_controllers('-');
            std::ignore = write_setting(AT_FDCWD, site_.parent + "/cgroup.procs", "0");
            remove_cgroup(leaf_path());
        }
    }

    void create(const Limits& limits) {
        if (site_.must_move_out) {
            leaf_ = make_locked_folder(leaf_path(), 0700);
            check(leaf_.get(), "make the cgroup {}", leaf_path());
            set_cgroup_value(leaf_, "cgroup.procs", "0");
        }
        check(change_controllers('+') ? 0 : -1, "enable controllers in {}", site_.parent);
        folder_ = make_locked_folder(path_, 0700);
        check(folder_.get(), "make the cgroup {}", path_);

        if (const Limit bytes = limits.memory_bytes.value; bytes && abilities().memory) {
            set_cgroup_value(folder_, "memory.max", std::to_string(*bytes));
            set_cgroup_value(folder_, "memory.oom.group", "1");
            if (link_status_of("memory.swap.max", folder_.get())) {
                set_cgroup_value(folder_, "memory.swap.max", "0");
            }
        }
        limit_cpu(limits.cpu_thousandths.value);
        if (const Limit tasks = task_bound(limits); tasks && abilities().tasks) {
            set_cgroup_value(folder_, "pids.max", std::to_string(*tasks));
        }
    }

    void limit_cpu(Limit share) const override {
        if (share && abilities().cpu) {
            set_cgroup_value(
                folder_, "cpu.max",
                fmt::format("{} {}", *share * cpu_period_microseconds / 1000, cpu_period_microseconds));
        }
    }

    [[nodiscard]] int clone_target() const override { return folder_.get(); }
    [[nodiscard]] std::array<Fd, 4> entrances() const override {
        return {open_entrance(folder_, "cgroup.procs")};
    }

    [[nodiscard]] std::uint64_t memory_kills() const override {
        return cgroup_number(folder_, "memory.events", "oom_kill ");
    }

    void kill_singly() const override {
        if (abilities().memory) {
            set_cgroup_value(folder_, "memory.oom.group", "0");
        }
    }

    void sweep() const override { sweep_cgroups(site_.parent); }

    [[nodiscard]] std::optional<std::uint64_t> peak_memory() const override {
        const std::uint64_t peak = cgroup_number(folder_, "memory.peak"); // From Linux 5.19.
        return peak > 0 ? std::optional(peak) : std::nullopt;
    }

    [[nodiscard]] std::optional<double> cpu_seconds() const override {
        return static_cast<double>(cgroup_number(folder_, "cpu.stat", "usage_usec ")) / 1e6;
    }

private:
    [[nodiscard]] std::string leaf_path() const { return path_ + "-supervisor"; }

    [[nodiscard]] bool change_controllers(char sign) const {
        std::string change;
        for (const std::string& controller : site_.to_enable) {
            change += fmt::format("{}{} ", sign, controller);
        }
        return change.empty() || write_setting(AT_FDCWD, site_.parent + "/cgroup.subtree_control", change);
    }

    Site site_;
    std::string path_;
    Fd leaf_;
    Fd folder_;
};

} // namespace

void make_room_for_runs_cgroups() {
    const Site site = host_has_cgroup_v2() ? find_site() : Site();
    if (site.must_move_out && !site.controllers.empty()) {
        const std::string leaf = join_path(site.parent, servers_leaf);
        mkdir(leaf.c_str(), 0755);
        check(write_setting(AT_FDCWD, leaf + "/cgroup.procs", "0") ? 0 : -1, "move into the cgroup {}", leaf);
    }
}

CgroupAbilities probe_cgroup_v2() {
    return find_site().abilities;
}

std::unique_ptr<Cgroup> make_cgroup_v2(const Limits& limits, const std::string& name) {
    const Site site = find_site();
    if (site.controllers.empty()) {
        return std::make_unique<Cgroup>(site.abilities);
    }
    auto cgroup = std::make_unique<CgroupV2>(site, name);
    cgroup->create(limits);
    return cgroup;
}

} // namespace agtsbx
