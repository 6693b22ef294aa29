#pragma once

#include "backend/guest/link.h"
#include "os/packet_socket.h"

namespace agtsbx {

/// Each command has four of the link's streams: the three standard ones, and its terminal.
constexpr std::uint32_t streams_per_command = 4;
constexpr std::uint32_t terminal_stream = 3;

[[nodiscard]] constexpr std::uint32_t link_stream(std::uint32_t command, std::uint32_t stream) {
    return command * streams_per_command + stream;
}

/// The outer half of a live sandbox under an engine. To the supervisor it is each command's monitor.
/// Descriptors cannot cross into a container, so it carries their bytes over the link; live_guest.h is the
/// inner half.
class ProxiedCommands {
public:
    explicit ProxiedCommands(GuestLink& link) : link_(link) {}

    void add(std::uint32_t number, Fd socket);
    void watch(PollSet& round);
    void hear_guest(GuestLink::Kind kind, std::string_view payload, std::uint32_t number);
    /// To be called between rounds.
    void forget_ended();

private:
    struct Proxied {
        PacketSocket socket;
        Fd held; ///< Keeps the socket open until the guest says that the processes are dead.
        bool is_told_to_end = false;
        bool has_ended = false;
    };

    void hear_supervisor(std::uint32_t number, Packet& packet);

    GuestLink& link_;
    std::map<std::uint32_t, Proxied> commands_;
};

} // namespace agtsbx
