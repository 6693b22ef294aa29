#pragma once

#include "base/error.h"
#include "model/result.h"
#include "os/fd.h"

#include <csignal>
#include <optional>

namespace agtsbx {

/// A run was ended while it was being planned, or waited to start.
class Cancelled : public Error {
public:
    explicit Cancelled(Ending ending)
        : Error(Reason::cancelled, ending.message), ending_(std::move(ending)) {}
    [[nodiscard]] const Ending& ending() const { return ending_; }

private:
    Ending ending_;
};

/// An exception that is not an Error counts as a failure of the host.
[[nodiscard]] Ending ending_for(const std::exception& failure);

struct CaughtSignal {
    int number;
    bool from_terminal; ///< Then it was meant for a whole process group.
};

/// Turns the signals that belong to the command into events. They stay blocked afterwards, so that none
/// can end agtsbx before it has written its records.
class SignalWatcher {
public:
    SignalWatcher();

    [[nodiscard]] int descriptor() const { return events_.get(); }
    /// The next signal, unless the caller had asked for it to be ignored, as nohup does.
    [[nodiscard]] std::optional<CaughtSignal> take() const;
    /// For when there is no command to pass a signal to: obeys Ctrl-Z, and returns a signal that says to end.
    [[nodiscard]] std::optional<int> take_ending_signal() const;
    /// The same, and such a signal is thrown as Cancelled.
    void obey_while_waiting() const;

private:
    Fd events_;
    sigset_t ignored_{};
};

/// Stops this process as Ctrl-Z would, or its whole group, and returns when it is continued.
void suspend_self(bool whole_group);

/// Ends this process by SIGINT, which is how a shell tells that its loop should end too.
void die_of_interrupt();

} // namespace agtsbx
