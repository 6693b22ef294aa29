#pragma once

#include "plan/plan.h"
#include "sandbox/limits/cgroup.h"
#include "sandbox/limits/memory_sample.h"
#include "sandbox/limits/victims.h"

#include <sys/resource.h>

namespace agtsbx {

/// Holds the limits that the kernel does not: the count of processes always, and memory and CPU time
/// where there is no cgroup. Each check returns the ending that a breach calls for.
class Watchdog {
public:
    /// Hears that some processes were killed for a breach, while the sandbox goes on.
    std::function<void(const Ending&)> on_kill = [](const Ending& /*breach*/) {};
    /// Whether a process only looks after a command of a live sandbox. Those do not count against the limit.
    std::function<bool(const ProcessState&)> is_monitor = [](const ProcessState& /*process*/) {
        return false;
    };

    Watchdog(const Plan& plan, const Cgroup& cgroup, const ProcessTable& processes, const Handles& handles,
             bool counts_processes);

    [[nodiscard]] Instant next_inspection() const { return next_inspection_; }
    [[nodiscard]] std::optional<Ending> inspect();
    [[nodiscard]] std::optional<Ending> check_processes();
    [[nodiscard]] std::optional<Ending> check_cgroup_memory();
    /// Becomes readable when check_cgroup_memory is due; or -1.
    [[nodiscard]] int memory_alarm() const {
        return spares_sandbox(plan_, Reason::memory_limit) ? -1 : cgroup_.memory_alarm();
    }

    /// Processes that are killed together with init leave no account, so take one first.
    void sample_cpu();

    /// As far as it is known now.
    [[nodiscard]] double cpu_seconds() const { return cgroup_.cpu_seconds().value_or(cpu_seconds_); }
    /// `reaped` is what the kernel reported for init and all that init waited for.
    [[nodiscard]] Usage usage(const rusage& reaped) const;

private:
    [[nodiscard]] std::optional<Ending> check_memory();
    [[nodiscard]] std::optional<Ending> check_tasks_and_cpu();
    [[nodiscard]] std::optional<Ending> check_refilling_cpu_budget(double share);
    [[nodiscard]] std::set<pid_t> monitors_among(const std::vector<ProcessState>& all) const;
    /// Returns the breach if there is no victim, or the sandbox is not to be spared.
    [[nodiscard]] std::optional<Ending> kill_for(const Ending& breach, const std::set<pid_t>& victims);
    [[nodiscard]] Milliseconds pause_after(Clock::duration inspection) const;

    const Plan& plan_;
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
    std::uint64_t memory_kills_ = 0;
    std::map<pid_t, std::uint64_t> recent_ticks_; ///< What each process used between the last two samples.
    double cpu_debt_ = 0;                         ///< The seconds that were used beyond the share.
    double counted_cpu_seconds_ = 0;
    Instant debt_counted_at_ = Clock::now();
};

[[nodiscard]] Ending timeout_ending(const Limits& limits);

} // namespace agtsbx
