#pragma once

#include "model/limits.h"
#include "os/poll_set.h"
#include "sandbox/protocol/channel.h"

namespace agtsbx {

/// The command and all that it starts, as their first process steers them: init, or an engine's guest.
class ProcessTree {
public:
    ProcessTree();

    /// Becomes readable when a child has ended or stopped, until `acknowledge` is called.
    [[nodiscard]] int child_events() const { return child_events_.get(); }
    void acknowledge() const;

    /// The supervisor keeps the time. This deadline holds if the supervisor is stopped.
    void start_clock(Limit timeout_ms);
    void stop_clock() { deadline_ = Instant::max(); }
    [[nodiscard]] Instant deadline() const { return deadline_; }

    /// Carries out a signal, a freeze or a thaw. `command` is 0 once that has ended.
    void obey(const Message& message, pid_t command);
    [[nodiscard]] bool was_asked_to_end() const { return asked_to_end_; }
    [[nodiscard]] bool is_frozen() const { return is_frozen_; }
    /// A process can arrange to be woken, and nobody is watching its memory while it is frozen.
    void keep_frozen(PollSet& round) const;

    /// After a signal to end, the command's children get their moment to clean up too.
    void give_the_rest_a_moment();

private:
    Fd child_events_;
    Instant deadline_ = Instant::max();
    bool is_frozen_ = false;
    bool asked_to_end_ = false;
    bool everyone_was_told_ = false;
};

} // namespace agtsbx
