#pragma once

#include "sandbox/protocol/channel.h"
#include "sandbox/stdio/terminal.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

/// Makes a sandboxed command behave as the caller's own job: it gets the caller's signals, and Ctrl-Z stops
/// both.
class Foreground {
public:
    /// `terminal` gives null if the command has none. `flush` delivers the output that waits.
    Foreground(std::function<Terminal*()> terminal, std::function<void(const Message&)> send,
               std::function<void()> flush)
        : terminal_(std::move(terminal)), send_(std::move(send)), flush_(std::move(flush)) {}

    void pass_on(const CaughtSignal& signal);
    void has_stopped(int signal);

    /// 0 if none was passed on.
    [[nodiscard]] int last_signal() const { return last_signal_; }
    /// Whether Ctrl-C reached this process.
    [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }

private:
    void suspend(bool whole_group);

    std::function<Terminal*()> terminal_;
    std::function<void(const Message&)> send_;
    std::function<void()> flush_;
    int last_signal_ = 0;
    bool was_interrupted_ = false;
    bool suspension_wanted_ = false;
};

} // namespace agtsbx
