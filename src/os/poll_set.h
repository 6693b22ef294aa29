#pragma once

#include "base/clock.h"

#include <functional>
#include <poll.h>
#include <vector>

namespace agtsbx {

/// One round of waiting. Each party says what it waits for, and is called back in that order.
class PollSet {
public:
    void on_ready(int descriptor, short events, std::function<void()> handle);
    void at(Instant time, std::function<void()> handle);
    /// Waits for the first event or time, and calls the handlers of all that are due.
    void wait();

private:
    std::vector<pollfd> descriptors_;
    std::vector<std::function<void()>> handlers_;
    std::vector<std::pair<Instant, std::function<void()>>> timers_;
};

/// Which of the events, or of hang-up and error, hold for a descriptor right now.
[[nodiscard]] int poll_now(int descriptor, short events);

} // namespace agtsbx
