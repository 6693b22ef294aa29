#include "sandbox/init/process_tree.h"

#include "base/error.h"
#include "os/processes.h"

#include <csignal>
#include <sys/signalfd.h>
#include <tuple>

namespace agtsbx {
namespace {

/// As kill(2) wants it. Init's own group is written 0, since -1 would mean every process.
pid_t group_of(pid_t command) {
    const pid_t group = getpgid(command);
    return group <= 0 || group == getpgrp() ? 0 : -group;
}

} // namespace

ProcessTree::ProcessTree() {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    child_events_ = Fd(check(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK), "watch the command"));
}

void ProcessTree::acknowledge() const {
    signalfd_siginfo event{};
    std::ignore = read(child_events_.get(), &event, sizeof event);
}

void ProcessTree::start_clock(Limit timeout_ms) {
    if (timeout_ms) {
        deadline_ = Clock::now() + Milliseconds(*timeout_ms) + 2 * grace_period;
    }
}

void ProcessTree::obey(const Message& message, pid_t command) {
    using enum Message::Type;
    if (message.type == terminate) {
        asked_to_end_ = everyone_was_told_ = true;
        signal_descendants(SIGTERM);
        signal_descendants(SIGCONT);
    } else if (message.type == freeze || message.type == thaw) {
        is_frozen_ = message.type == freeze;
        signal_descendants(is_frozen_ ? SIGSTOP : SIGCONT);
    } else if (command > 0) {
        asked_to_end_ = asked_to_end_ || contains(std::array{SIGTERM, SIGINT, SIGHUP}, message.value);
        kill(message.type == signal_group ? group_of(command) : command, message.value);
    }
}

void ProcessTree::keep_frozen(PollSet& round) const {
    constexpr Milliseconds interval(50);
    if (is_frozen_) {
        round.at(Clock::now() + interval, [this] { signal_descendants(is_frozen_ ? SIGSTOP : SIGCONT); });
    }
}

void ProcessTree::give_the_rest_a_moment() {
    if (!everyone_was_told_) {
        signal_descendants(SIGTERM);
    }
    deadline_ = std::min(deadline_, Clock::now() + grace_period);
}

} // namespace agtsbx
