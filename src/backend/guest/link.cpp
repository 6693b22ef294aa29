#include "backend/guest/link.h"

#include "base/error.h"
#include "base/units.h"
#include "os/relay.h"

#include <algorithm>
#include <climits>
#include <fcntl.h>

namespace agtsbx {
namespace {

/// How much of one stream may be on its way. It bounds what the other side has to hold.
constexpr std::size_t window = 256 * kib;
constexpr std::size_t longest_piece = 64 * kib;

struct FrameHeader {
    GuestLink::Kind kind;
    std::uint32_t stream;
    std::uint32_t size;
};

void expect_sense(bool makes_sense) {
    if (!makes_sense) {
        throw Error(Reason::host_error, "what came from the engine is not from agtsbx's guest");
    }
}

} // namespace

GuestLink::GuestLink(Fd incoming, Fd outgoing, std::size_t longest_frame, Handler handle)
    : incoming_(std::move(incoming)), outgoing_(std::move(outgoing)), longest_frame_(longest_frame),
      handle_(std::move(handle)) {
    check(fcntl(outgoing_.get(), F_SETFL, O_NONBLOCK), "set up the link to the engine");
}

void GuestLink::send(Kind kind, std::string_view payload, std::uint32_t stream) {
    unsent_ += payload_of(FrameHeader{kind, stream, static_cast<std::uint32_t>(payload.size())});
    unsent_ += payload;
    flush();
}

void GuestLink::send(const Message& message) {
    send(Kind::message, payload_of(message));
}

void GuestLink::flush() {
    const ssize_t count = write(outgoing_.get(), unsent_.data(), unsent_.size());
    unsent_.erase(0, count >= 0                          ? static_cast<std::size_t>(count)
                     : errno == EAGAIN || errno == EINTR ? 0
                                                         : unsent_.size());
}

void GuestLink::watch(PollSet& round) {
    round.on_ready(incoming_.get(), POLLIN, [this] { receive(); });
    round.on_ready(unsent_.empty() ? -1 : outgoing_.get(), POLLOUT, [this] { flush(); });
    for (const auto& [stream, source] : sources_) {
        round.on_ready(source.in_flight < window ? source.file.get() : -1, POLLIN,
                       [this, which = stream] { pull_from(which); });
    }
    for (const auto& [stream, sink] : sinks_) {
        round.on_ready(sink.pending.empty() ? -1 : sink.file.get(), POLLOUT,
                       [this, which = stream] { deliver(which); });
    }
}

void GuestLink::drop(std::uint32_t stream) {
    sources_.erase(stream);
    sinks_.erase(stream);
}

std::uint64_t GuestLink::delivered_bytes(std::uint32_t stream) const {
    return sources_.contains(stream) ? sources_.at(stream).delivered : 0;
}

bool GuestLink::has_delivered_all(std::uint32_t stream) const {
    const auto source = sources_.find(stream);
    return source == sources_.end() ||
           (source->second.in_flight == 0 &&
            (!source->second.file || poll_now(source->second.file.get(), POLLIN) == 0));
}

void GuestLink::receive() {
    std::array<char, longest_piece> buffer;
    const ssize_t count = read(incoming_.get(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        incoming_.reset();
    }
    received_.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    while (received_.size() >= sizeof(FrameHeader)) {
        const auto header = value_in<FrameHeader>(received_);
        expect_sense(header.size <= longest_frame_ && header.kind <= Kind::not_wanted);
        if (received_.size() < sizeof header + header.size) {
            return;
        }
        const std::string payload = received_.substr(sizeof header, header.size);
        received_.erase(0, sizeof header + header.size);
        take(header.kind, header.stream, payload);
    }
}

void GuestLink::take(Kind kind, std::uint32_t stream, std::string_view payload) {
    if (kind < Kind::data) {
        handle_(kind, payload, stream);
    } else if (kind <= Kind::data_ends && sinks_.contains(stream)) {
        Sink& sink = sinks_.at(stream);
        std::string piece(sink.file ? payload : "");
        if (sink.filter) {
            sink.filter(piece);
            send(Kind::taken, payload_of(payload.size() - piece.size()), stream);
        }
        sink.pending += piece;
        sink.has_ended = kind == Kind::data_ends;
        expect_sense(sink.pending.size() <= window + longest_piece &&
                     (unsent_.size() < longest_frame_ + 16 * mib));
        deliver(stream);
    } else if (kind == Kind::taken && sources_.contains(stream)) {
        Source& source = sources_.at(stream);
        const std::size_t taken = std::min(source.in_flight, value_in<std::size_t>(payload));
        source.in_flight -= taken;
        source.delivered += taken;
    } else if (kind == Kind::not_wanted) {
        sources_.erase(stream); // So that its writer learns of it.
    }
}

void GuestLink::pull_from(std::uint32_t stream) {
    if (!sources_.contains(stream)) {
        return;
    }
    Source& source = sources_.at(stream);
    if (!source.file || source.in_flight >= window || poll_now(source.file.get(), POLLIN) == 0) {
        return;
    }
    std::array<char, longest_piece> buffer;
    const ssize_t count = read_briefly(source.file.get(), buffer);
    if (count > 0) {
        source.in_flight += static_cast<std::size_t>(count);
        send(Kind::data, {buffer.data(), static_cast<std::size_t>(count)}, stream);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        source.file.reset();
        send(Kind::data_ends, "", stream);
    }
}

bool GuestLink::pull() {
    bool has_more = false;
    for (const auto& [stream, source] : sources_) {
        pull_from(stream);
        has_more = has_more || (source.file && poll_now(source.file.get(), POLLIN) != 0);
    }
    return has_more;
}

void GuestLink::deliver(std::uint32_t stream) {
    if (!sinks_.contains(stream)) {
        return;
    }
    Sink& sink = sinks_.at(stream);
    std::size_t written = 0;
    // The caller's descriptors cannot be made non-blocking, but one that is ready takes this much at once.
    while (sink.file && written < sink.pending.size() && poll_now(sink.file.get(), POLLOUT) != 0) {
        const ssize_t count = write(sink.file.get(), &sink.pending[written],
                                    std::min<std::size_t>(sink.pending.size() - written, PIPE_BUF));
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            break;
        }
        if (count < 0) {
            sink = {};
            send(Kind::not_wanted, "", stream);
            return;
        }
        written += static_cast<std::size_t>(count);
    }
    sink.pending.erase(0, written);
    if (written > 0) {
        send(Kind::taken, payload_of(written), stream);
    }
    if (sink.has_ended && sink.pending.empty()) {
        sink.file.reset();
    }
}

bool GuestLink::has_undelivered() const {
    return std::ranges::any_of(sinks_, [](const auto& entry) { return !entry.second.pending.empty(); });
}

} // namespace agtsbx
