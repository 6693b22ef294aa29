#pragma once

#include "live/monitor_link.h"

namespace agtsbx {

/// Gives each command its monitor. While commands follow each other closely, the next one's is made ahead:
/// forking it and loading its filter are a fifth of the time that a short command takes.
class MonitorSupply {
public:
    explicit MonitorSupply(const Sandbox& sandbox) : sandbox_(sandbox) {}

    /// The number of the monitor that `take` will give, which names its job folder.
    [[nodiscard]] std::uint64_t next_number();
    [[nodiscard]] std::unique_ptr<MonitorLink> take(MonitorLink::Owner& owner);

    /// For when a command has ended.
    void make_spare();
    void watch(PollSet& round);
    /// For when the sandbox stops, which waits for every monitor.
    void close();

private:
    const Sandbox& sandbox_;
    std::unique_ptr<MonitorLink> spare_;
    Instant spare_ends_;
    std::uint64_t last_number_ = 0;
    bool is_closed_ = false;
};

} // namespace agtsbx
