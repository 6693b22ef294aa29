#include "sandbox/init/command_host.h"

#include "sandbox/protocol/guest_reports.h"

#include <csignal>
#include <sys/wait.h>

namespace agtsbx {

/// When memory runs out, the kernel is to pick a command and not init. A monitor may not write its own score,
/// because it is closed to its user, so it inherits one.
pid_t CommandHost::fork_monitor() const {
    const int score = inputs_.init_oom_score.get();
    std::array<char, 16> own{};
    const ssize_t size = pread(score, own.data(), own.size(), 0);
    const bool is_raised = size > 0 && write_all(score, "1000");
    const pid_t pid = fork();
    const int error = errno;
    if (pid != 0 && is_raised) {
        std::ignore = write_all(score, {own.data(), static_cast<std::size_t>(size)});
    }
    errno = error;
    return pid;
}

pid_t CommandHost::start(Fd socket, int number) {
    const pid_t pid = fork_monitor();
    if (pid == 0) {
        try {
            close_all_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, socket.get(), inputs_.processes.get(),
                           inputs_.terminals.get()});
            // A command can fill its folder, so removing that is no work for init.
            for (const int stale : stale_jobs_) {
                remove_job_folder_named(plan_, std::to_string(stale));
            }
            _exit(make_monitor_(std::move(socket))->run()
                      ? 0
                      : 1); // Init's objects are not this process's to destroy.
        } catch (const std::exception&) {
            _exit(1);
        }
    }
    if (pid < 0) {
        const Ending ending{Outcome::setup_failed,
                            exit_status::not_run,
                            Reason::host_error,
                            SystemError(errno, "start the command").what(),
                            {}};
        PacketSocket(std::move(socket)).send(packet_with(from_monitor::failed, report_of(ending)));
        return 0;
    }
    stale_jobs_.clear();
    monitors_[pid] = {std::move(socket), number};
    return pid;
}

void CommandHost::kill(pid_t monitor) {
    if (const auto held = monitors_.find(monitor); held != monitors_.end()) {
        held->second.is_killed = true;
        ::kill(monitor, SIGKILL);
    }
}

void CommandHost::watch(PollSet& round) {
    round.on_ready(process_tree_.child_events(), POLLIN, [this] { reap(); });
    for (const auto& [pid, held] : monitors_) {
        round.on_ready(held.is_killed ? -1 : held.socket.get(), POLLRDHUP,
                       [this, monitor = pid] { kill(monitor); });
    }
    round.at(end_.value_or(Instant::max()), [] {});
}

void CommandHost::terminate() {
    end_ = end_.value_or(Clock::now() + grace_period);
    signal_descendants(SIGTERM);
    signal_descendants(SIGCONT);
}

void CommandHost::reap() {
    process_tree_.acknowledge();
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        const auto held = monitors_.find(pid);
        if (held != monitors_.end() && WIFSTOPPED(status)) {
            ::kill(pid, SIGCONT); // A command has stopped it.
        } else if (held != monitors_.end()) {
            if (status != 0) {
                stale_jobs_.push_back(held->second.number);
            }
            ended_.push_back(std::move(held->second.socket));
            monitors_.erase(held);
        }
    }
    if (ended_.empty() || kill_strays()) {
        return;
    }
    ended_.clear();
    sweeps_ = 0;
}

/// Their own children come to this process when they die, and are found the next time round.
bool CommandHost::kill_strays() {
    // Under gVisor orphans come here in any case, and the kernel kills what a dead monitor was tracing.
    if (plan_.engine.is_gvisor) {
        return false;
    }
    const ProcessTable processes(inputs_.processes.get(), 1);
    if (processes.pids().size() == monitors_.size()) {
        return false;
    }
    const std::vector<ProcessState> all = processes.states();
    bool has_found = false;
    for (const ProcessState& state : all) {
        if (state.parent == 1 && !is_monitor(state.pid)) {
            // A group lies within one command's session, and no fork can slip past a signal to it.
            const pid_t group = getpgid(state.pid);
            ::kill(group > 1 ? -group : state.pid, SIGKILL);
            ::kill(state.pid, SIGKILL);
            has_found = true;
        }
    }
    constexpr int most_sweeps = 8;
    if (has_found && ++sweeps_ % most_sweeps == 0) {
        kill_strays_while_frozen(all);
    }
    return has_found;
}

/// For a process that forks and leaves its group faster than it can be listed.
void CommandHost::kill_strays_while_frozen(const std::vector<ProcessState>& before) const {
    ::kill(-1, SIGSTOP);
    const std::vector<ProcessState> all = ProcessTable(inputs_.processes.get(), 1).states();
    std::set<pid_t> strays;
    for (const ProcessState& state : all) {
        if (state.parent == 1 && !is_monitor(state.pid)) {
            strays.insert(state.pid);
        }
    }
    strays = with_descendants(strays, all);
    for (const ProcessState& state : all) {
        const auto earlier = std::ranges::find(before, state.pid, &ProcessState::pid);
        if (strays.contains(state.pid) || earlier == before.end() || !earlier->is_stopped) {
            ::kill(state.pid, strays.contains(state.pid) ? SIGKILL : SIGCONT);
        }
    }
}

void host_commands(const Plan& plan, const MonitorInputs& inputs, const Channel& channel) {
    CommandHost host(plan, inputs,
                     [&](Fd socket) { return std::make_unique<Monitor>(plan, inputs, std::move(socket)); });
    bool has_supervisor = true;
    while (has_supervisor && !host.is_over()) {
        PollSet round;
        host.watch(round);
        round.on_ready(channel.descriptor(), POLLIN, [&] {
            Handles handles;
            const std::optional<Message> message = channel.receive(&handles);
            if (!message) {
                has_supervisor = false;
            } else if (message->type == Message::Type::start_monitor) {
                host.start(std::move(handles.input), message->value);
            } else if (message->type == Message::Type::terminate) {
                host.terminate();
            }
        });
        round.wait();
    }
}

} // namespace agtsbx
