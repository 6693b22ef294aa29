#pragma once

#include "base/clock.h"
#include "os/fd.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <sys/resource.h>

namespace agtsbx {

/// How long processes have between TERM and KILL.
constexpr Milliseconds grace_period(1000);

/// A fixed record between the supervisor and init. The command never holds either end.
struct Message {
    enum class Type {
        // To init.
        begin, ///< The id maps are written.
        join,  ///< Carries the network namespace and the cgroup's entrances; `value`: a cgroup holds the CPU
               ///< share.
        signal_command, ///< `value` is the signal.
        signal_group,
        terminate, ///< Time is up: TERM for everyone.
        freeze,
        thaw,
        start_monitor, ///< In a live sandbox. `input` is the socket of a command; see monitor_packets.h.
        // From init.
        ready,        ///< Carries the Handles; `text` has the times of init's steps.
        booted,       ///< An engine's guest waits for `begin`. `value`: the engine's cgroup holds the limits.
        setup_failed, ///< `value` is an errno, `text` says what failed.
        starting,     ///< The next exec is a planned one.
        exec_failed,  ///< `value` is an errno, `text` the program.
        stopped,      ///< `value` is the signal that stopped the command.
        finished,     ///< `value` is the command's wait status.
        alone,        ///< Every other process is dead, and `usage` is theirs.
    };

    Type type = Type::begin;
    int value = 0;
    std::array<char, 1024> text = {};
    rusage usage = {};

    [[nodiscard]] static Message with_text(Type type, int value, std::string_view text);
    [[nodiscard]] static Message of_failure(const std::exception& error);
    [[nodiscard]] std::string read_text() const;
};

/// Descriptors that travel with a message. The first two go to init, and the rest come from it.
struct Handles {
    Fd network;
    std::array<Fd, 4> cgroup_entrances;
    Fd listener; ///< For seccomp's notifications.
    Fd processes;
    Fd temporary;
    Fd reports;       ///< The module guard's pipe, or what an engine's guest reports.
    Fd shared_memory; ///< The sandbox's /proc/sysvipc/shm.
    Fd terminal_master;
    Fd terminal_slave;
    Fd input; ///< The command's own opening of the file that is standard input.
};

class Channel {
public:
    Channel() = default;
    [[nodiscard]] static std::pair<Channel, Channel> make_pair();

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    void close() { socket_.reset(); }

    /// Never waits. False if the other side is gone or not reading. Any other failure ends the channel.
    bool send(const Message& message, Handles* handles = nullptr) const;
    /// As send, but it throws unless the other side is gone, whose last message then tells why.
    void deliver(const Message& message, Handles* handles = nullptr) const;
    /// Waits for a message. Nothing once the other side is gone.
    [[nodiscard]] std::optional<Message> receive(Handles* handles = nullptr) const;

private:
    explicit Channel(Fd socket) : socket_(std::move(socket)) {}

    Fd socket_;
};

} // namespace agtsbx
