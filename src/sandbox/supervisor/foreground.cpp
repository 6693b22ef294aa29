#include "sandbox/supervisor/foreground.h"

#include <csignal>

namespace agtsbx {

void Foreground::pass_on(const CaughtSignal& signal) {
    const Terminal* terminal = terminal_();
    const int number = last_signal_ = signal.number;
    was_interrupted_ = was_interrupted_ || (number == SIGINT && signal.from_terminal);
    if (terminal == nullptr && number == SIGTSTP) {
        suspend(false);
    } else if (terminal != nullptr && number == SIGWINCH) {
        terminal->copy_size();
    } else if (terminal != nullptr && (number == SIGTSTP || (signal.from_terminal && number != SIGHUP))) {
        suspension_wanted_ = number == SIGTSTP;
        if (!terminal->press(number)) {
            send_({Message::Type::signal_group, number});
        }
    } else {
        send_({signal.from_terminal ? Message::Type::signal_group : Message::Type::signal_command, number});
    }
}

/// A stopped supervisor enforces less, so only the person at the keyboard can make it stop.
void Foreground::has_stopped(int signal) {
    const Terminal* terminal = terminal_();
    if (terminal != nullptr && (suspension_wanted_ || terminal->was_typed_on_just_now())) {
        suspend(!std::exchange(suspension_wanted_, false));
    } else if (signal == SIGTSTP) {
        send_({Message::Type::signal_group, SIGCONT});
    }
}

void Foreground::suspend(bool whole_group) {
    send_({Message::Type::freeze});
    Terminal* terminal = terminal_();
    flush_();
    if (terminal != nullptr) {
        terminal->release();
    }
    suspend_self(whole_group);
    if (terminal != nullptr) {
        terminal->copy_size();
    }
    send_({Message::Type::thaw});
}

} // namespace agtsbx
