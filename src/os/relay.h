#pragma once

#include "os/fd.h"
#include "os/poll_set.h"

#include <cstdint>
#include <span>
#include <string>

namespace agtsbx {

/// Carries bytes from one descriptor to another, without ever holding up the supervisor for long.
class Relay {
public:
    /// Sees each piece before it goes on, and may change it.
    using Filter = std::function<void(std::string&)>;

    /// Without a sink, the bytes go no further than the filter. The source is closed when the sink
    /// fails or has taken `most_bytes`, so that the writer learns of it.
    Relay(Fd source, Fd sink, Filter filter = {}, std::uint64_t most_bytes = UINT64_MAX)
        : source_(std::move(source)), sink_(std::move(sink)), filter_(std::move(filter)), room_(most_bytes) {}

    void watch(PollSet& round);
    /// Queues text behind whatever the source has delivered so far.
    void insert(std::string_view text);
    /// For when the writer is gone: takes what is left. Returns whether anything is still to be written.
    [[nodiscard]] bool flush();
    /// For when a writer may go on: takes what is there now, and gives the source up. Empty if it has ended.
    [[nodiscard]] Fd release_source();
    [[nodiscard]] std::size_t pending_bytes() const { return pending_.size(); }
    [[nodiscard]] bool has_sink() const { return static_cast<bool>(sink_); }
    void close_sink_at_end() { closes_sink_ = true; }
    /// Why the sink failed, or 0. A reader that merely left is no failure.
    [[nodiscard]] int failure() const { return failure_; }

private:
    /// Returns how many bytes it has read.
    std::size_t pull();
    void push();

    Fd source_;
    Fd sink_;
    Filter filter_;
    std::uint64_t room_;
    std::string pending_;
    bool closes_sink_ = false;
    int failure_ = 0;
};

/// A read that gives up after a moment. The caller's descriptors are shared with other processes, so
/// they cannot be made non-blocking.
[[nodiscard]] ssize_t read_briefly(int descriptor, std::span<char> buffer);

/// Calls `read_once` until what a pipe or a terminal holds now is read, even if its writer goes on.
/// `read_once` returns how many bytes it has taken, or 0 to stop.
void read_what_is_there(int descriptor, const std::function<std::size_t()>& read_once);

[[nodiscard]] Fd duplicate(int descriptor);

} // namespace agtsbx
