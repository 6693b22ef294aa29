#include "sandbox/reaper.h"

#include "base/poll_set.h"
#include "sandbox/processes.h"

#include <csignal>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <tuple>

namespace agtsbx {
namespace {

using Type = Message::Type;

class Reaper {
public:
    Reaper(const Plan& plan, const Channel& channel) : channel_(channel) {
        sigset_t children;
        sigemptyset(&children);
        sigaddset(&children, SIGCHLD);
        child_events_ = Fd(check(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK), "watch the command"));
        // The supervisor keeps the time. This holds if the supervisor is stopped.
        if (const Limit timeout = plan.limits.timeout_ms.value) {
            deadline_ = Clock::now() + Milliseconds(*timeout) + 2 * grace_period;
        }
    }

    /// The command's wait status; nothing if the run has to end before the command does.
    std::optional<int> wait_for(pid_t command) {
        command_ = command;
        status_.reset();
        while (!status_ && !must_end_) {
            wait_once();
        }
        return status_;
    }

    /// After a signal to end, the command's children get their moment to clean up too.
    void let_the_rest_finish() {
        if (!asked_to_end_) {
            return;
        }
        if (!everyone_was_told_) {
            signal_descendants(SIGTERM);
        }
        deadline_ = std::min(deadline_, Clock::now() + grace_period);
        while (has_children_ && !must_end_) {
            wait_once();
        }
    }

    [[nodiscard]] bool was_asked_to_end() const { return asked_to_end_; }

private:
    void wait_once() {
        PollSet round;
        round.on_ready(child_events_.get(), POLLIN, [this] { reap(); });
        round.on_ready(channel_.descriptor(), POLLIN, [this] { obey(); });
        round.at(deadline_, [this] { must_end_ = true; });
        if (frozen_) {
            // A process can arrange to be woken, and nobody is watching its memory now.
            constexpr Milliseconds refreeze_interval(50);
            round.at(Clock::now() + refreeze_interval,
                     [this] { signal_descendants(frozen_ ? SIGSTOP : SIGCONT); });
        }
        round.wait();
    }

    void reap() {
        signalfd_siginfo event{};
        std::ignore = read(child_events_.get(), &event, sizeof event);
        int status = 0;
        pid_t pid = 0;
        while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
            if (pid == command_ && WIFSTOPPED(status)) {
                report_stop(WSTOPSIG(status));
            } else if (pid == command_) {
                status_ = status;
                command_ = 0;
            }
        }
        has_children_ = pid == 0;
    }

    void report_stop(int signal) {
        // The room in the channel is kept for the last message, however often the command stops.
        if (!frozen_ && poll_now(channel_.descriptor(), POLLOUT) != 0) {
            channel_.send({Type::stopped, signal});
        }
    }

    void obey() {
        const std::optional<Message> message = channel_.receive();
        if (!message) {
            must_end_ = true;
        } else if (message->type == Type::terminate) {
            asked_to_end_ = everyone_was_told_ = true;
            signal_descendants(SIGTERM);
            signal_descendants(SIGCONT);
        } else if (message->type == Type::freeze || message->type == Type::thaw) {
            frozen_ = message->type == Type::freeze;
            signal_descendants(frozen_ ? SIGSTOP : SIGCONT);
        } else if (command_ > 0) {
            const int signal = message->value;
            asked_to_end_ = asked_to_end_ || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
            kill(message->type == Type::signal_group ? commands_group() : command_, signal);
        }
    }

    /// As kill(2) wants it. Init's own group is written 0, since -1 would mean every process.
    [[nodiscard]] pid_t commands_group() const {
        const pid_t group = getpgid(command_);
        return group <= 0 || group == getpgrp() ? 0 : -group;
    }

    const Channel& channel_;
    Fd child_events_;
    Instant deadline_ = Instant::max();
    pid_t command_ = 0;
    std::optional<int> status_;
    bool has_children_ = true;
    bool frozen_ = false;
    bool asked_to_end_ = false;
    bool everyone_was_told_ = false;
    bool must_end_ = false;
};

} // namespace

void run_steps(const Plan& plan, const StartOptions& options, const Channel& channel) {
    Reaper reaper(plan, channel);
    for (const Step& step : plan.steps) {
        const bool is_last = &step == &plan.steps.back();
        check(channel.send({Type::starting}) ? 0 : -1, "reach the supervisor");
        const Spawned spawned = spawn_step(plan, step, options);
        if (spawned.exec_error != 0) {
            channel.send(Message::with_text(Type::exec_failed, spawned.exec_error, step.program));
            return;
        }
        if (is_last) {
            for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
                close(stream);
            }
        }
        const std::optional<int> status = reaper.wait_for(spawned.pid);
        if (!status) {
            return;
        }
        if (is_last || *status != 0 || reaper.was_asked_to_end()) {
            channel.send({Type::finished, *status});
            reaper.let_the_rest_finish();
            return;
        }
        kill_descendants(); // So that nothing else can take the next planned exec for its own.
    }
}

} // namespace agtsbx
