#pragma once

#include "sandbox/init/monitor.h"

#include <map>
#include <memory>

namespace agtsbx {

/// PID 1 of a live sandbox. It starts a monitor for each command. A monitor stays until its last process has
/// ended, so any other child of PID 1 belonged to a monitor that was killed, and is killed too.
class CommandHost {
public:
    /// Makes a monitor in the new process.
    using MonitorMaker = std::function<std::unique_ptr<Monitor>(Fd socket)>;

    CommandHost(const Plan& plan, const MonitorInputs& inputs, MonitorMaker make_monitor)
        : plan_(plan), inputs_(inputs), make_monitor_(std::move(make_monitor)) {}

    /// Returns the monitor's id, or 0 once the socket has been told why there is none. `number` names its job
    /// folder.
    pid_t start(Fd socket, int number);
    void kill(pid_t monitor);
    void watch(PollSet& round);

    /// Sends TERM to everything. The host is over once all has ended, or the time for that has.
    void terminate();
    [[nodiscard]] bool is_over() const { return end_ && (monitors_.empty() || Clock::now() >= *end_); }

    [[nodiscard]] bool is_monitor(pid_t pid) const { return monitors_.contains(pid); }
    [[nodiscard]] bool is_empty() const { return monitors_.empty(); }

private:
    struct Held {
        Fd socket;
        int number = 0;
        bool is_killed = false;
    };

    [[nodiscard]] pid_t fork_monitor() const;
    void reap();
    /// Returns whether there was any.
    [[nodiscard]] bool kill_strays();
    void kill_strays_while_frozen(const std::vector<ProcessState>& before) const;

    const Plan& plan_;
    const MonitorInputs& inputs_;
    MonitorMaker make_monitor_;
    ProcessTree process_tree_; ///< For its events.
    std::map<pid_t, Held> monitors_;
    std::vector<Fd> ended_;       ///< The sockets of monitors whose processes may not all be dead yet.
    std::vector<int> stale_jobs_; ///< The folders that killed monitors have left, for the next one to remove.
    int sweeps_ = 0;
    std::optional<Instant> end_;
};

/// Init's life once a live sandbox stands. Returns when whatever is left should be killed.
void host_commands(const Plan& plan, const MonitorInputs& inputs, const Channel& channel);

} // namespace agtsbx
