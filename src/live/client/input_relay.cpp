#include "live/client/input_relay.h"

#include "base/error.h"
#include "base/units.h"
#include "os/files.h"

#include <array>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace agtsbx {
namespace {

/// A pipe of one page becomes writable only once it has been emptied.
constexpr int peeked_bytes = 4 * kib;
constexpr int relayed_bytes = 64 * kib;

} // namespace

InputRelay::InputRelay() {
    const mode_t mode = status_of(STDIN_FILENO).st_mode;
    if (S_ISDIR(mode) || (fcntl(STDIN_FILENO, F_GETFL) & O_PATH) != 0) {
        throw InputError("standard input is a folder or a bare path, and not a stream");
    }
    is_pipe_ = S_ISFIFO(mode);
    std::tie(read_end_, write_end_) = make_pipe();
    check(fcntl(write_end_.get(), F_SETFL, O_NONBLOCK), "set up standard input");
    if (is_pipe_ || S_ISSOCK(mode)) {
        check(fcntl(write_end_.get(), F_SETPIPE_SZ, peeked_bytes), "set up standard input");
    } else {
        stop_peeking();
    }
}

void InputRelay::stop_peeking() {
    fcntl(write_end_.get(), F_SETPIPE_SZ, relayed_bytes); // Only a matter of speed.
    relay_.emplace(duplicate(STDIN_FILENO), std::move(write_end_)).close_sink_at_end();
}

void InputRelay::watch(PollSet& round) {
    if (relay_) {
        relay_->watch(round);
    } else if (offered_ > 0) {
        round.on_ready(write_end_.get(), POLLOUT, [this] {
            consume(std::exchange(offered_, 0));
            if (consumed_ >= relayed_bytes) {
                stop_peeking(); // A command that reads this much reads on, and should do so at full speed.
            }
        });
    } else if (write_end_) {
        round.on_ready(STDIN_FILENO, POLLIN, [this] { offer(); });
    }
}

void InputRelay::offer() {
    std::array<char, peeked_bytes> buffer{};
    ssize_t count = is_pipe_ ? tee(STDIN_FILENO, write_end_.get(), buffer.size(), SPLICE_F_NONBLOCK)
                             : recv(STDIN_FILENO, buffer.data(), buffer.size(), MSG_PEEK | MSG_DONTWAIT);
    count = is_pipe_ || count <= 0 ? count
                                   : write(write_end_.get(), buffer.data(), static_cast<std::size_t>(count));
    if (count > 0) {
        offered_ = static_cast<std::size_t>(count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        write_end_.reset();
    } else if (poll_now(write_end_.get(), POLLOUT) == 0) {
        stop_peeking(); // The command has filled its own pipe, and this must not spin.
    }
}

void InputRelay::consume(std::size_t count) {
    std::array<char, peeked_bytes> buffer{};
    consumed_ += count;
    std::ignore = count > 0 ? read_briefly(STDIN_FILENO, std::span(buffer).first(count)) : 0;
}

void InputRelay::finish() {
    const std::size_t pending = relay_ ? relay_->pending_bytes() : 0;
    relay_.reset();
    write_end_.reset();
    // What is still in the pipe is taken back.
    check(fcntl(read_end_.get(), F_SETFL, O_NONBLOCK), "take back the command's input");
    std::array<char, relayed_bytes> unread;
    const auto count =
        static_cast<std::size_t>(std::max<ssize_t>(read(read_end_.get(), unread.data(), unread.size()), 0));
    consume(offered_ - std::min(offered_, count));
    // The command can write to its own pipe, and must not get at what the caller had read before.
    if (start_ >= 0) {
        lseek(STDIN_FILENO,
              std::max(start_, lseek(STDIN_FILENO, 0, SEEK_CUR) - static_cast<off_t>(count + pending)),
              SEEK_SET);
    }
}

} // namespace agtsbx
