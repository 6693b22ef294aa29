#pragma once

#include "plan/plan.h"
#include "sandbox/limits/cgroup.h"
#include "sandbox/limits/memory_sample.h"

#include <sys/resource.h>

namespace agtsbx {

/// Holds the limits that the kernel does not: the count of processes always, and memory and CPU time
/// where there is no cgroup. Each check returns the ending that a breach calls for.
class Watchdog {
public:
    Watchdog(const Plan& plan, const Cgroup& cgroup, const ProcessTable& processes, const Handles& handles,
             bool counts_processes);

    [[nodiscard]] Instant next_inspection() const { return next_inspection_; }
    [[nodiscard]] std::optional<Ending> inspect();
    [[nodiscard]] std::optional<Ending> check_processes() const;
    [[nodiscard]] std::optional<Ending> check_cgroup_memory() const;
    /// Processes that are killed together with init leave no account, so take one first.
    void sample_cpu();

    /// `reaped` is what the kernel reported for init and all that init waited for.
    [[nodiscard]] Usage usage(const rusage& reaped) const;

private:
    [[nodiscard]] std::optional<Ending> check_memory();
    [[nodiscard]] std::optional<Ending> check_tasks_and_cpu();
    [[nodiscard]] Milliseconds pause_after(Clock::duration inspection) const;

    const Limits& limits_;
    bool counts_processes_; ///< Not from outside an engine, whose own would count too.
    const Cgroup& cgroup_;
    const ProcessTable& processes_;
    MemorySampler memory_;
    Instant next_inspection_;
    std::uint64_t last_memory_ = 0;
    std::uint64_t peak_memory_ = 0;
    double cpu_seconds_ = 0;
    std::map<pid_t, std::uint64_t> last_ticks_;
    std::uint64_t seen_ticks_ = 0;
    std::uint64_t tasks_ = 0;
};

[[nodiscard]] Ending timeout_ending(const Limits& limits);

} // namespace agtsbx
