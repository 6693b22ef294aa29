#pragma once

#include "govern/state.h"
#include "server/http/server.h"

namespace agtsbx {

/// One client's server-sent events. The stream is closed with this object.
class EventStream {
public:
    /// Sends the events after number `after`. `check_access` throws once the client may no longer have them.
    EventStream(const State& state, const Reply& reply, EventFilter filter, std::int64_t after,
                std::function<void()> check_access);
    EventStream(const EventStream&) = delete;
    EventStream& operator=(const EventStream&) = delete;
    ~EventStream() { reply_.end_stream(); }

    [[nodiscard]] bool is_open() const { return reply_.is_awaited(); }
    /// Says that there may be new events.
    void wake() { is_behind_ = true; }
    /// Sends what is due, and has the round end when more is.
    void advance(PollSet& round);

private:
    [[nodiscard]] Instant next_check() const;
    void send_batch();

    const State& state_;
    Reply reply_;
    EventFilter filter_;
    std::int64_t after_;
    std::function<void()> check_access_;
    bool is_behind_ = true;
    Instant last_check_;
    Instant last_sent_ = Clock::now();
};

} // namespace agtsbx
