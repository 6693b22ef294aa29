#pragma once

#include "os/fd.h"
#include "os/packet.h"
#include "os/poll_set.h"
#include "sandbox/protocol/channel.h"

#include <array>
#include <map>
#include <string>

namespace agtsbx {

/// All that passes between init and the guest. It travels on the container's standard input and output,
/// which every engine has. Nothing here waits, and a stream that is not read holds up nothing else.
class GuestLink {
public:
    /// The first six are for the link's user.
    enum class Kind : std::uint32_t {
        setup,
        message,
        report,
        window_size,
        packet, ///< Of a command in a live sandbox. Its number stands in place of a stream's.
        command_ends,
        data,
        data_ends,
        taken,
        not_wanted
    };
    using Handler = std::function<void(Kind, std::string_view payload, std::uint32_t stream)>;

    /// Throws Error later on if the other side sends a frame longer than `longest_frame`, or nonsense.
    GuestLink(Fd incoming, Fd outgoing, std::size_t longest_frame, Handler handle);

    void send(Kind kind, std::string_view payload, std::uint32_t stream = 0);
    void send(const Message& message);

    // Each stream has a source on one side, and a sink on the other. The first three are the standard ones.
    void carry_from(std::uint32_t stream, Fd source) { sources_[stream].file = std::move(source); }
    /// `filter` may take bytes out.
    void carry_to(std::uint32_t stream, Fd sink, std::function<void(std::string&)> filter = {}) {
        sinks_[stream] = {std::move(sink), std::move(filter)};
    }

    /// Closes and forgets both ends that this side has.
    void drop(std::uint32_t stream);
    /// How many bytes of a source the other side has passed on.
    [[nodiscard]] std::uint64_t delivered_bytes(std::uint32_t stream) const;
    /// Whether that is all which the source has now.
    [[nodiscard]] bool has_delivered_all(std::uint32_t stream) const;

    void watch(PollSet& round);
    /// Sends what the sources have ready. Returns whether one has more.
    bool pull();

    [[nodiscard]] bool is_open() const { return static_cast<bool>(incoming_); }
    [[nodiscard]] std::size_t unsent_bytes() const { return unsent_.size(); }
    [[nodiscard]] bool has_undelivered() const;

private:
    struct Source {
        Fd file;
        std::size_t in_flight = 0;
        std::uint64_t delivered = 0;
    };
    struct Sink {
        Fd file;
        std::function<void(std::string&)> filter;
        std::string pending = {};
        bool has_ended = false;
    };

    void receive();
    void take(Kind kind, std::uint32_t stream, std::string_view payload);
    void flush();
    void pull_from(std::uint32_t stream);
    void deliver(std::uint32_t stream);

    Fd incoming_;
    Fd outgoing_;
    std::size_t longest_frame_;
    Handler handle_;
    std::string received_;
    std::string unsent_;
    std::map<std::uint32_t, Source> sources_;
    std::map<std::uint32_t, Sink> sinks_;
};

} // namespace agtsbx
