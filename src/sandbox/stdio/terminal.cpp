#include "sandbox/stdio/terminal.h"

#include "base/error.h"

#include <array>
#include <cstring>
#include <tuple>

namespace agtsbx {
namespace {

/// Nothing tells a terminal's master that the modes have changed, or that somebody has begun to read.
constexpr Milliseconds look_interval(25);

bool same_modes(const termios& one, const termios& other) {
    return one.c_iflag == other.c_iflag && one.c_oflag == other.c_oflag && one.c_lflag == other.c_lflag &&
           std::memcmp(one.c_cc, other.c_cc, sizeof one.c_cc) == 0;
}

termios modes_of(int terminal) {
    termios modes{};
    tcgetattr(terminal, &modes);
    return modes;
}

bool adds_returns(const termios& modes) {
    return (modes.c_oflag & OPOST) != 0 && (modes.c_oflag & ONLCR) != 0;
}

} // namespace

Terminal::Terminal(int keyboard, int screen, bool shared)
    : keyboard_(keyboard), screen_(screen), shared_(shared), started_in_foreground_(in_foreground()),
      first_modes_(modes_of(keyboard)) {}

TerminalSetup Terminal::setup() const {
    winsize size{};
    // In the background, the modes are those of whatever else the caller is running.
    return {started_in_foreground_ ? std::optional(first_modes_) : std::nullopt,
            ioctl(screen_, TIOCGWINSZ, &size) == 0 ? std::optional(size) : std::nullopt};
}

void Terminal::attach(int master, int slave, const ProcessTable* processes, const Relay::Filter& observe) {
    master_ = master;
    slave_ = slave;
    processes_ = processes;
    first_modes_ = modes_of(slave); // The command has not started: it waits for its exec to be answered.
    output_.emplace(duplicate(master), duplicate(screen_), [this, observe](std::string& piece) {
        follow_modes();
        undo_line_endings(piece);
        if (observe) {
            observe(piece);
        }
    });
}

void Terminal::watch(PollSet& round) {
    output_->watch(round);
    if (!typed_.empty()) {
        round.on_ready(master_, POLLOUT, [this] {
            typed_.erase(0, static_cast<std::size_t>(
                                std::max<ssize_t>(write(master_, typed_.data(), typed_.size()), 0)));
        });
    } else if (!keyboard_gone_ && !input_is_waiting_) {
        round.on_ready(keyboard_, POLLIN, [this] { take_input(); });
    }
    if (!is_raw() || input_is_waiting_) {
        round.at(next_look_, [this] {
            next_look_ = Clock::now() + look_interval;
            input_is_waiting_ = false;
            follow_modes();
        });
    }
}

void Terminal::follow_modes() {
    if (is_raw() || (slave_ >= 0 && same_modes(modes_of(slave_), first_modes_)) || !in_foreground()) {
        return;
    }
    modes_to_restore_ = modes_of(keyboard_);
    termios raw = *modes_to_restore_;
    cfmakeraw(&raw);
    if (shared_) {
        raw.c_oflag = modes_to_restore_->c_oflag; // The other program's lines still need their returns.
    }
    tcsetattr(keyboard_, TCSANOW, &raw);
}

void Terminal::release() {
    if (modes_to_restore_) {
        tcsetattr(keyboard_, TCSANOW, &*modes_to_restore_);
        modes_to_restore_.reset();
    }
}

void Terminal::take_input() {
    keyboard_gone_ = (poll_now(keyboard_, POLLIN) & (POLLHUP | POLLERR | POLLNVAL)) != 0;
    follow_modes();
    input_is_waiting_ = !in_foreground() || !(is_raw() || command_wants_input());
    if (keyboard_gone_ || input_is_waiting_) {
        return;
    }
    std::array<char, 4096> buffer{};
    const ssize_t count = read_briefly(keyboard_, buffer);
    keyboard_gone_ = count < 0 && errno != EINTR && errno != EAGAIN;
    if (count >= 0) {
        last_typed_ = Clock::now();
        std::string text(buffer.data(), static_cast<std::size_t>(count));
        if (is_raw()) {
            typed_ = std::move(text);
        } else {
            pass_line(std::move(text));
        }
    }
}

/// The caller's terminal has echoed and edited the line already.
void Terminal::pass_line(std::string line) {
    if (!line.ends_with('\n') && (first_modes_.c_lflag & ICANON) != 0) {
        line += static_cast<char>(first_modes_.c_cc[VEOF]);
    }
    termios quiet = first_modes_;
    quiet.c_lflag &= ~static_cast<tcflag_t>(ECHO);
    tcsetattr(slave_, TCSANOW, &quiet);
    typed_ =
        line.substr(static_cast<std::size_t>(std::max<ssize_t>(write(master_, line.data(), line.size()), 0)));
    std::ignore = poll_now(slave_, POLLIN); // Makes the kernel take the line in before echo is back on.
    if (same_modes(modes_of(slave_), quiet)) {
        tcsetattr(slave_, TCSANOW, &first_modes_);
    }
}

bool Terminal::command_wants_input() const {
    // A blocked reader holds the terminal's read lock, which makes a read of nothing fail.
    char nothing = 0;
    if (read(slave_, &nothing, 0) < 0 && errno == EAGAIN) {
        return true;
    }
    const bool pager_has_it = shared_ && (modes_of(keyboard_).c_lflag & ICANON) == 0;
    return !pager_has_it && poll_now(slave_, POLLIN) == 0 &&
           (processes_ == nullptr || processes_->any_is_polling());
}

void Terminal::undo_line_endings(std::string& piece) const {
    if (!adds_returns(modes_of(slave_)) || !adds_returns(modes_of(screen_))) {
        return;
    }
    std::size_t kept = 0;
    for (std::size_t at = 0; at < piece.size(); ++at) {
        if (piece[at] != '\r' || at + 1 == piece.size() || piece[at + 1] != '\n') {
            piece[kept++] = piece[at];
        }
    }
    piece.resize(kept);
}

bool Terminal::in_foreground() const {
    const pid_t group = tcgetpgrp(keyboard_);
    return group < 0 || group == getpgrp(); // Job control applies only to one's controlling terminal.
}

bool Terminal::was_typed_on_just_now() const {
    constexpr Milliseconds just_now(2000);
    return is_raw() && Clock::now() - last_typed_ < just_now;
}

void Terminal::copy_size() const {
    if (winsize size{}; ioctl(screen_, TIOCGWINSZ, &size) == 0) {
        if (ioctl(master_, TIOCSWINSZ, &size) != 0 && on_resize) {
            on_resize(size);
        }
    }
}

bool Terminal::press(int signal) const {
    return ioctl(master_, TIOCSIG, signal) == 0;
}

} // namespace agtsbx
