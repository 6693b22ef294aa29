#include "sandbox/supervisor/signals.h"

#include "base/error.h"

#include <sys/signalfd.h>

namespace agtsbx {
namespace {

void suffer(int number, pid_t target) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    kill(target, number);
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    sigprocmask(SIG_BLOCK, &one, nullptr);
}

} // namespace

SignalWatcher::SignalWatcher() {
    sigset_t watched;
    sigemptyset(&watched);
    sigemptyset(&ignored_);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP}) {
        sigaddset(&watched, number);
        if (struct sigaction action{};
            sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
            sigaddset(&ignored_, number);
        }
    }
    events_ = Fd(check(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals"));
    // A write that fails must be an error to handle, and touching the terminal must not stop the supervisor.
    sigset_t blocked = watched;
    for (const int number : {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU}) {
        sigaddset(&blocked, number);
    }
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

std::optional<CaughtSignal> SignalWatcher::take() const {
    signalfd_siginfo event{};
    if (read(events_.get(), &event, sizeof event) != sizeof event) {
        return std::nullopt;
    }
    const CaughtSignal caught{static_cast<int>(event.ssi_signo), event.ssi_code == SI_KERNEL};
    // A script's background job ignores the keyboard's signals, but should still heed `kill -INT`.
    const bool unwanted =
        sigismember(&ignored_, caught.number) == 1 && (caught.from_terminal || caught.number == SIGHUP);
    return unwanted ? std::nullopt : std::optional(caught);
}

std::optional<int> SignalWatcher::take_ending_signal() const {
    const int number = take().value_or(CaughtSignal{SIGWINCH, false}).number;
    if (number == SIGTSTP) {
        suspend_self(false);
    }
    return number == SIGTSTP || number == SIGWINCH ? std::nullopt : std::optional(number);
}

void SignalWatcher::obey_while_waiting() const {
    if (const std::optional<int> number = take_ending_signal()) {
        throw Cancelled({Outcome::killed, exit_status::first_signal + *number, Reason::cancelled,
                         fmt::format("cancelled by SIG{} before the command started", sigabbrev_np(*number)),
                         number});
    }
}

void suspend_self(bool whole_group) {
    suffer(SIGTSTP, whole_group ? 0 : getpid());
}

void die_of_interrupt() {
    suffer(SIGINT, getpid());
}

Ending ending_for(const std::exception& failure) {
    if (const auto* cancelled = dynamic_cast<const Cancelled*>(&failure)) {
        return cancelled->ending();
    }
    const auto* error = dynamic_cast<const Error*>(&failure);
    const Reason reason = error != nullptr ? error->reason() : Reason::host_error;
    return {reason == Reason::host_error ? Outcome::setup_failed : Outcome::refused,
            exit_status::not_run,
            reason,
            failure.what(),
            {}};
}

} // namespace agtsbx
