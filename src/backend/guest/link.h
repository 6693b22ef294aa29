#pragma once

#include "os/fd.h"
#include "os/poll_set.h"
#include "sandbox/protocol/channel.h"

#include <array>
#include <string>

namespace agtsbx {

/// All that passes between init and the guest. It travels on the container's standard input and output,
/// which every engine has. Nothing here waits, and a stream that is not read holds up nothing else.
class GuestLink {
public:
    /// The first four are for the link's user.
    enum class Kind : std::uint32_t {
        setup,
        message,
        report,
        window_size,
        data,
        data_ends,
        taken,
        not_wanted
    };
    using Handler = std::function<void(Kind, std::string_view)>;

    /// Throws Error later on if the other side sends a frame longer than `longest_frame`, or nonsense.
    GuestLink(Fd incoming, Fd outgoing, std::size_t longest_frame, Handler handle);

    void send(Kind kind, std::string_view payload, std::uint32_t stream = 0);
    void send(const Message& message);

    // Each of the three standard streams has a source on one side, and a sink on the other.
    void carry_from(int stream, Fd source) { sources_.at(stream).file = std::move(source); }
    /// `filter` may take bytes out.
    void carry_to(int stream, Fd sink, std::function<void(std::string&)> filter = {}) {
        sinks_.at(stream) = {std::move(sink), std::move(filter)};
    }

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
    std::array<Source, 3> sources_;
    std::array<Sink, 3> sinks_;
};

/// A plain value as a frame's payload, and back. Both sides are the same binary.
template <typename Value>
[[nodiscard]] std::string_view payload_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Value>
[[nodiscard]] Value value_in(std::string_view payload) {
    Value value{};
    payload.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

} // namespace agtsbx
