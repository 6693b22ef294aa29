#pragma once

#include "backend/guest/link.h"
#include "sandbox/init/command_host.h"
#include "sandbox/limits/watchdog.h"

namespace agtsbx {

/// The first process of a container that is a live sandbox. It hosts the monitors as init does, holds the
/// limits that cannot be seen from outside, and carries each command's packets and streams over the link.
class LiveGuest {
public:
    LiveGuest(Plan plan, GuestLink& link);

    void run();
    void obey(GuestLink::Kind kind, std::string_view payload, std::uint32_t number);

private:
    struct Hosted {
        pid_t monitor = 0;
        PacketSocket socket;
        /// Its end is told only once the output before it has arrived.
        std::optional<Packet> unsent_exit = {};
        std::optional<std::uint64_t> delivered_at_end = {};
        bool is_killed = false;
    };

    void begin(bool has_cpu_cgroup);
    void start_command(std::uint32_t number, Packet& request);
    void hear_monitor(std::uint32_t number, Packet& packet);
    void carry_terminal(std::uint32_t number, Packet& packet);
    /// Returns whether the command is over.
    bool report_end(std::uint32_t number, Hosted& command);
    [[nodiscard]] bool has_delivered_output(std::uint32_t number, Hosted& command) const;
    void wait_once();
    void end_with(const std::optional<Ending>& ending);

    Plan plan_;
    GuestLink& link_;
    MonitorInputs inputs_;
    CommandHost host_;
    ProcessTable processes_;
    Handles handles_;
    std::unique_ptr<Cgroup> cgroup_;
    std::unique_ptr<Watchdog> watchdog_; ///< Made once the supervisor has said to begin.
    std::map<std::uint32_t, Hosted> commands_;
    bool must_end_ = false;
};

} // namespace agtsbx
