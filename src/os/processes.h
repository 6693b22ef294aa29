#pragma once

#include "base/text.h"
#include "os/fd.h"

#include <set>
#include <sys/types.h>

namespace agtsbx {

/// What /proc/PID/stat says of one process.
struct ProcessState {
    pid_t pid = 0;
    pid_t parent = 0;
    bool alive = false; ///< False for a zombie, unless other threads of it still run.
    std::uint64_t threads = 0;
    std::uint64_t cpu_ticks = 0;
    std::uint64_t reaped_cpu_ticks = 0; ///< Those of the children that it has waited for.
    std::uint64_t page_faults = 0;      ///< Its own and those children's.
    std::uint64_t resident_pages = 0;
    bool is_stopped = false;
};

/// The processes of one run, init aside.
class ProcessTable {
public:
    /// The run is whatever descends from `init`. With a PID namespace that is 1, and `proc` shows nothing
    /// else.
    ProcessTable(int proc, pid_t init) : proc_(proc), init_(init) {}

    [[nodiscard]] std::vector<pid_t> pids() const;
    [[nodiscard]] std::vector<ProcessState> states() const;
    [[nodiscard]] ProcessState init_state() const { return state_of(init_); }
    /// A file under /proc/PID; empty if the process has gone.
    [[nodiscard]] std::string read(pid_t pid, std::string_view file) const;
    [[nodiscard]] int proc() const { return proc_; }
    /// The folders of its other threads, each as "task/TID/".
    [[nodiscard]] Strings other_threads(pid_t pid) const;
    /// Empty if the process has gone, or may not be inspected. It searches all the host's processes.
    [[nodiscard]] Fd open_pidfd(pid_t pid) const;

    void kill(pid_t pid) const;

    /// Whether some process is waiting in poll, select or epoll.
    [[nodiscard]] bool any_is_polling() const;

private:
    [[nodiscard]] std::vector<pid_t> all_pids() const;
    [[nodiscard]] ProcessState state_of(pid_t pid) const;

    int proc_;
    pid_t init_;
};

/// Sends a signal to every descendant of this process. It must be a subreaper, or PID 1. `proc` shows its
/// processes; -1 stands for /proc.
void signal_descendants(int signal, int proc = -1);

/// Kills and reaps every descendant of this process.
void kill_descendants(int proc = -1);

/// The processes beneath any of `tops`, and those themselves.
[[nodiscard]] std::set<pid_t> with_descendants(std::set<pid_t> tops, const std::vector<ProcessState>& all);

/// How many tasks on this host belong to the caller's user.
[[nodiscard]] std::uint64_t count_own_tasks();

} // namespace agtsbx
