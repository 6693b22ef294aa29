#pragma once

#include "model/limits.h"
#include "model/request.h"
#include "os/fd.h"

#include <array>
#include <memory>

namespace agtsbx {

/// Which limits a cgroup can hold on this host. The supervisor holds the others.
struct CgroupAbilities {
    bool memory = false;
    bool cpu = false;
    bool tasks = false;
    std::string note; ///< Which version is used, or why none can be.

    [[nodiscard]] bool all() const { return memory && cpu && tasks; }
};

/// A cgroup for one run, beneath the caller's own, removed with this object. The base class stands for
/// having none.
class Cgroup {
public:
    explicit Cgroup(CgroupAbilities abilities) : abilities_(std::move(abilities)) {}
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    virtual ~Cgroup() = default;

    [[nodiscard]] const CgroupAbilities& abilities() const { return abilities_; }

    /// The folder to clone into, if the kernel can do that; else -1.
    [[nodiscard]] virtual int clone_target() const { return -1; }
    /// Files to which a process writes "0" to move itself in, if it was not cloned into the cgroup.
    [[nodiscard]] virtual std::array<Fd, 4> entrances() const { return {}; }
    /// Becomes readable when memory may have run out; -1 if the kernel ends the whole run by itself.
    [[nodiscard]] virtual int memory_alarm() const { return -1; }
    [[nodiscard]] virtual bool ran_out_of_memory() const { return memory_kills() > 0; }
    /// How many processes the kernel has killed for lack of memory.
    [[nodiscard]] virtual std::uint64_t memory_kills() const { return 0; }
    /// Has the kernel kill one process when memory runs out, and not all of them.
    virtual void kill_singly() const {}
    [[nodiscard]] virtual std::optional<std::uint64_t> peak_memory() const { return std::nullopt; }
    [[nodiscard]] virtual std::optional<double> cpu_seconds() const { return std::nullopt; }
    /// For a cgroup that was made without a share.
    virtual void limit_cpu(Limit /*thousandths*/) const {}

    /// Removes the cgroups of launchers that were killed.
    virtual void sweep() const {}

private:
    CgroupAbilities abilities_;
};

/// Where the caller may make none, the result holds nothing and says why.
[[nodiscard]] std::unique_ptr<Cgroup> make_cgroup(const Limits& limits, const std::string& run_id);

/// On version 2, a cgroup with processes can have none beneath it. So a server that has one to itself moves
/// into a leaf, and its runs make theirs beside that.
void make_room_for_runs_cgroups();

/// True where a process is best cloned into its cgroup, which then has to be made first.
[[nodiscard]] bool host_has_cgroup_v2();

/// What make_cgroup would be able to do. Changes nothing.
[[nodiscard]] CgroupAbilities probe_cgroup(const Backend& backend);

/// Of the cgroup that Docker makes.
[[nodiscard]] CgroupAbilities abilities_of_container(bool holds_limits);

} // namespace agtsbx
