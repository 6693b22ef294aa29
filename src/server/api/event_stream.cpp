#include "server/api/event_stream.h"

#include "server/api/history.h"

namespace agtsbx {
namespace {

/// A comment now and then keeps a proxy from closing the stream.
constexpr std::chrono::seconds longest_silence(15);
constexpr Milliseconds time_between_batches(20);
/// Small, so that a client that starts far back takes little time and memory at once.
constexpr PageSize stream_batch{.events = 200, .bytes = 256 * kib, .looked_at = 2000};

} // namespace

EventStream::EventStream(const State& state, const Reply& reply, EventFilter filter, std::int64_t after,
                         std::function<void()> check_access)
    : state_(state), reply_(reply), filter_(std::move(filter)), after_(after),
      check_access_(std::move(check_access)) {
    reply_.begin_stream({200, share(":\n\n"), {{"Content-Type", "text/event-stream"}}});
}

Instant EventStream::next_check() const {
    return !reply_.has_room() ? Instant::max()
           : is_behind_       ? last_check_ + time_between_batches
                              : last_sent_ + longest_silence;
}

void EventStream::advance(PollSet& round) {
    if (Clock::now() >= next_check()) {
        check_access_();
        send_batch();
    }
    round.at(next_check(), [] {});
}

void EventStream::send_batch() {
    std::string text;
    for (const std::string& line : events_after(state_, filter_, after_, stream_batch)) {
        text += fmt::format("id: {}\ndata: {}\n\n", head_of(line).value_or(Head()).seq, line);
    }
    is_behind_ = after_ < last_seq(state_.database());
    last_check_ = Clock::now();
    if (!text.empty() || last_check_ >= last_sent_ + longest_silence) {
        reply_.stream(text.empty() ? ":\n\n" : std::move(text));
        last_sent_ = last_check_;
    }
}

} // namespace agtsbx
