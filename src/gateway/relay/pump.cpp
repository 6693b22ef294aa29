#include "gateway/relay/pump.h"

#include "base/units.h"
#include "gateway/relay/slot.h"
#include "gateway/sockets.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace agtsbx {
namespace {

using Transfer = Endpoint::Transfer;
using State = Transfer::State;

Transfer outcome(ssize_t count, short event) {
    if (count >= 0) {
        return {count > 0 ? State::moved : State::ended, static_cast<std::size_t>(count)};
    }
    return {errno == EAGAIN || errno == EINTR ? State::blocked : State::failed, 0, event};
}

/// Small, unless it proves busy and few others are large. That bounds the gateway's memory.
class Buffer {
public:
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { large_count() -= bytes_.size() == large ? 1 : 0; }

    [[nodiscard]] std::span<char> space() {
        if (was_filled_ && bytes_.size() == small && large_count() < most_large) {
            ++large_count();
            bytes_.resize(large);
        }
        return bytes_;
    }

    [[nodiscard]] std::string_view filled(std::size_t count) {
        was_filled_ = count == bytes_.size();
        return {bytes_.data(), count};
    }

private:
    static constexpr std::size_t small = 16 * kib;
    static constexpr std::size_t large = 256 * kib;
    static constexpr int most_large = 32;

    static std::atomic<int>& large_count() {
        static std::atomic<int> count;
        return count;
    }

    std::vector<char> bytes_ = std::vector<char>(small);
    bool was_filled_ = false;
};

struct Direction {
    Endpoint& from;
    Endpoint& to;
    std::atomic<std::uint64_t>& counter;
    const Rewriter& rewrite;
    Buffer buffer = {};
    std::string rewritten = {};
    std::string_view pending = {};
    bool done = false;
    bool broken = false;  ///< Its source failed.
    bool refused = false; ///< Its sink did.

    /// Moves what it can. Returns what to wait for, or nothing if it should be called again at once.
    std::optional<pollfd> advance() {
        if (done) {
            return pollfd{-1, 0, 0};
        }
        const bool reading = pending.empty();
        const Transfer transfer = reading ? from.read(buffer.space()) : to.write(pending);
        if (transfer.state == State::blocked) {
            return pollfd{transfer.wait_for == 0 ? -1 : (reading ? from : to).descriptor(), transfer.wait_for,
                          0};
        }
        if (transfer.state != State::moved) {
            // After a failed write the other direction goes on: the peer may have answered before it left.
            done = true;
            broken = reading && transfer.state == State::failed;
            refused = !reading;
            if (reading && !broken) {
                to.finish_writing(transfer.state == State::ended);
            }
        } else if (reading) {
            pending = buffer.filled(transfer.bytes);
            pending = rewrite ? std::string_view(rewritten = rewrite(pending)) : pending;
        } else {
            pending.remove_prefix(transfer.bytes);
            counter += transfer.bytes;
        }
        return std::nullopt;
    }
};

void set_close_resets(const Endpoint& endpoint, bool resets) {
    const linger at_once{resets ? 1 : 0, 0};
    setsockopt(endpoint.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

/// Makes closing the socket a reset, once what was written to it has had a moment to arrive.
void reset_on_close(const Endpoint& endpoint) {
    constexpr int most_waits = 100;
    int unsent = 0;
    for (int waits = 0;
         waits < most_waits && ioctl(endpoint.descriptor(), SIOCOUTQ, &unsent) == 0 && unsent > 0; ++waits) {
        poll(nullptr, 0, 2);
    }
    set_close_resets(endpoint, true);
}

} // namespace

Endpoint::Endpoint(Fd socket) : socket_(std::move(socket)) {
    set_options();
}

void Endpoint::replace_socket(Fd socket) {
    set_close_resets(*this, false);
    socket_ = std::move(socket);
    set_options();
    set_close_resets(*this, true);
}

void Endpoint::set_options() const {
    constexpr int idle_seconds = 60;
    set_socket_option(descriptor(), IPPROTO_TCP, TCP_NODELAY, 1);
    // Else the kernel would queue megabytes for each slow reader.
    set_socket_option(descriptor(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, 256 * kib);
    set_socket_option(descriptor(), SOL_SOCKET, SO_KEEPALIVE, 1);
    set_socket_option(descriptor(), IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds);
}

Transfer Endpoint::read(std::span<char> buffer) {
    return outcome(recv(descriptor(), buffer.data(), buffer.size(), 0), POLLIN);
}

Transfer Endpoint::write(std::string_view bytes) {
    return outcome(send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL), POLLOUT);
}

void Endpoint::finish_writing(bool /*orderly*/) {
    shutdown(descriptor(), SHUT_WR);
}

void pump(Endpoint& sandbox, Endpoint& outside, ConnectionCounter& counter, const Rewriter& rewrite) {
    TrafficCounters& counters = counter.counters;
    const Rewriter unchanged;
    Direction outward{sandbox, outside, counters.bytes_sent, rewrite};
    Direction inward{outside, sandbox, counters.bytes_received, unchanged};
    // If the gateway is ended first, the far side must not take a part of an upload for the whole.
    set_close_resets(outside, true);
    while (!outward.done || !inward.done) {
        const std::optional<pollfd> one = outward.advance();
        const std::optional<pollfd> other = inward.advance();
        if (outward.done && counter.hold.use_count() > 0) {
            set_close_resets(outside, false);
            counter.hold.reset();
        }
        if (outward.broken || inward.broken) {
            reset_on_close(outward.broken ? outside : sandbox);
            return;
        }
        if (one && other) {
            // With nothing more to read from the command, only a reset tells that it has gone.
            std::array<pollfd, 2> requests = {outward.done ? pollfd{sandbox.descriptor(), 0, 0} : *one,
                                              *other};
            // With one peer gone, the other may be stuck writing to it.
            constexpr int patience_milliseconds = 3000;
            if (Slot::poll(requests, outward.refused || inward.refused ? patience_milliseconds : -1) == 0) {
                set_close_resets(sandbox, true);
                set_close_resets(outside, true);
                return;
            }
            if (outward.done && requests.front().revents != 0) {
                return;
            }
        }
    }
}

} // namespace agtsbx
