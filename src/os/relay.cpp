#include "os/relay.h"

#include "base/error.h"
#include "base/units.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/time.h>

namespace agtsbx {
namespace {

/// While it lives, a blocking call is interrupted every few milliseconds.
class InterruptTimer {
public:
    InterruptTimer() {
        static const bool handled = [] {
            struct sigaction action {};
            action.sa_handler = [](int /*signal*/) {};
            return sigaction(SIGALRM, &action, nullptr) == 0;
        }();
        constexpr timeval moment{0, 10'000};
        const itimerval timer{moment, moment};
        check(handled ? setitimer(ITIMER_REAL, &timer, nullptr) : -1, "set a timer");
    }
    InterruptTimer(const InterruptTimer&) = delete;
    InterruptTimer& operator=(const InterruptTimer&) = delete;
    ~InterruptTimer() {
        const itimerval off{};
        setitimer(ITIMER_REAL, &off, nullptr);
    }
};

bool is_passing(int error) {
    return error == EINTR || error == EAGAIN;
}

} // namespace

void Relay::watch(PollSet& round) {
    if (pending_.empty()) {
        round.on_ready(source_.get(), POLLIN, [this] {
            if (pull() > 0) {
                push();
            }
        });
    } else {
        round.on_ready(sink_.get(), POLLOUT, [this] { push(); });
    }
}

void Relay::insert(std::string_view text) {
    if (source_ && poll_now(source_.get(), POLLIN) != 0) {
        pull();
    }
    if (sink_) {
        pending_ += text;
        push();
    }
}

bool Relay::flush() {
    while (pending_.empty() && source_ && poll_now(source_.get(), POLLIN) != 0 && pull() > 0) {
        push();
    }
    return !pending_.empty();
}

Fd Relay::release_source() {
    read_what_is_there(source_.get(), [this] { return pull(); });
    return std::move(source_);
}

std::size_t Relay::pull() {
    std::array<char, 64 * kib> buffer;
    const ssize_t count = read_briefly(source_.get(), buffer);
    if (count <= 0) {
        if (count == 0 || !is_passing(errno)) {
            source_.reset();
            sink_ = closes_sink_ ? Fd() : std::move(sink_);
        }
        return 0;
    }
    std::string piece(buffer.data(), std::min(static_cast<std::uint64_t>(count), room_));
    room_ -= piece.size();
    if (piece.size() < static_cast<std::size_t>(count)) {
        failure_ = EFBIG;
        source_.reset();
    }
    if (filter_) {
        filter_(piece);
    }
    if (sink_) {
        pending_ += piece;
    }
    return static_cast<std::size_t>(count);
}

void Relay::push() {
    if (pending_.empty()) {
        return;
    }
    const InterruptTimer interrupt_timer;
    const ssize_t count = write(sink_.get(), pending_.data(), pending_.size());
    if (count >= 0) {
        pending_.erase(0, static_cast<std::size_t>(count));
    } else if (!is_passing(errno)) {
        failure_ = errno == EPIPE || errno == ECONNRESET ? 0 : errno;
        pending_.clear();
        source_.reset();
        sink_.reset();
    }
}

ssize_t read_briefly(int descriptor, std::span<char> buffer) {
    const InterruptTimer interrupt_timer;
    return read(descriptor, buffer.data(), buffer.size());
}

void read_what_is_there(int descriptor, const std::function<std::size_t()>& read_once) {
    // A terminal does not count what is still on its way through the kernel, which is less than this.
    constexpr std::size_t uncounted = 64 * kib;
    int counted = 0;
    ioctl(descriptor, FIONREAD, &counted);
    std::size_t left = static_cast<std::size_t>(counted) + uncounted;
    while (left > 0 && descriptor >= 0 && poll_now(descriptor, POLLIN) != 0) {
        const std::size_t taken = read_once();
        left = taken == 0 ? 0 : left - std::min(left, taken);
    }
}

Fd duplicate(int descriptor) {
    return Fd(
        check(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "duplicate descriptor {}", descriptor));
}

} // namespace agtsbx
