#pragma once

#include "os/packet.h"
#include "os/poll_set.h"

#include <list>

namespace agtsbx {

/// One end of a Unix socket that carries packets. It closes itself when the other side has gone or sends
/// nonsense.
class PacketSocket {
public:
    using Handler = std::function<void(Packet&)>;

    PacketSocket() = default;
    /// The socket has to keep messages apart.
    explicit PacketSocket(Fd socket) : socket_(std::move(socket)) {}

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
    /// Whether packets wait for the other side to read.
    [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
    void close();
    /// Tells the other side that nothing more comes. Packets can still arrive.
    void stop_sending();
    // For a process that serves others, and so must never wait for one.
    void send(Packet packet);
    /// With an empty handler it reads nothing.
    void watch(PollSet& round, const Handler& handle);
    /// Nothing if no packet is there now.
    [[nodiscard]] std::optional<Packet> take();

    // For a process that has nothing else to do.
    void send_and_wait(Packet packet);
    /// Nothing once the other side is gone, or at the deadline.
    [[nodiscard]] std::optional<Packet> receive(Instant deadline = Instant::max());

private:
    struct Datagram {
        std::string bytes;
        std::vector<Fd> files;
    };

    void flush();

    Fd socket_;
    std::list<Datagram> unsent_;
};

} // namespace agtsbx
