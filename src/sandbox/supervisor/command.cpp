#include "sandbox/supervisor/command.h"

#include "sandbox/protocol/endings.h"

#include <sys/wait.h>
#include <tuple>

namespace agtsbx {

Command::Command(const Plan& plan, OutputOptions output, const Log& log)
    : plan_(plan), streams_(plan, output),
      denials_(streams_, log, [this](const Denial& denial) { on_denial_(denial); }) {}

void Command::begin(const Channel& init, const Handles& handles, const ProcessTable& processes,
                    DenialRecorder::Observer on_denial) {
    init_ = &init;
    on_denial_ = std::move(on_denial);
    started_ = Clock::now();
    streams_.attach(handles, processes);
    if (const Limit timeout = plan_.limits.timeout_ms.value) {
        deadline_ = started_ + Milliseconds(*timeout);
    }
}

void Command::hear(const Message& message) {
    const int value = message.value;
    if (message.type == Message::Type::stopped) {
        has_stopped(value);
    } else if (message.type == Message::Type::finished) {
        ending_ = ending_for_status(value, WIFSIGNALED(value) && WTERMSIG(value) == last_signal_);
        // A guest lives beside the command, so its word does not stop the clock.
        deadline_ = plan_.backend.is_engine ? deadline_ : Instant::max();
    } else if (message.type == Message::Type::exec_failed) {
        ending_ = ending_for_exec_failure(message);
    } else if (message.type == Message::Type::setup_failed) {
        ending_ = {Outcome::setup_failed, exit_status::not_run, Reason::host_error, message.read_text(), {}};
    }
}

void Command::pass_on(const CaughtSignal& signal) {
    const Terminal* terminal = streams_.terminal();
    const int number = last_signal_ = signal.number;
    was_interrupted_ = was_interrupted_ || (number == SIGINT && signal.from_terminal);
    if (terminal == nullptr && number == SIGTSTP) {
        suspend(false);
    } else if (terminal != nullptr && number == SIGWINCH) {
        terminal->copy_size();
    } else if (terminal != nullptr && (number == SIGTSTP || (signal.from_terminal && number != SIGHUP))) {
        suspension_wanted_ = number == SIGTSTP;
        terminal->press(number);
    } else {
        init_->send(
            {signal.from_terminal ? Message::Type::signal_group : Message::Type::signal_command, number});
    }
}

/// A stopped supervisor enforces less, so only the person at the keyboard can make it stop.
void Command::has_stopped(int signal) {
    const Terminal* terminal = streams_.terminal();
    if (terminal != nullptr && (suspension_wanted_ || terminal->was_typed_on_just_now())) {
        suspend(!std::exchange(suspension_wanted_, false));
    } else if (signal == SIGTSTP) {
        init_->send({Message::Type::signal_group, SIGCONT});
    }
}

void Command::suspend(bool whole_group) {
    init_->send({Message::Type::freeze});
    Terminal* terminal = streams_.terminal();
    std::ignore = streams_.flush();
    if (terminal != nullptr) {
        terminal->release();
    }
    suspend_self(whole_group);
    if (terminal != nullptr) {
        terminal->copy_size();
    }
    init_->send({Message::Type::thaw});
}

void Command::finish(bool was_killed, const SignalWatcher& signals, Result& result) {
    result.interrupted = was_interrupted_ && result.ending.signal == SIGINT;
    // A slow reader is waited for, as the command itself would have. A stuck one must not undo a kill.
    Instant give_up = was_killed ? Clock::now() + grace_period : Instant::max();
    while (streams_.flush() && Clock::now() < give_up) {
        PollSet round;
        streams_.watch(round);
        round.at(give_up, [] {});
        round.on_ready(signals.descriptor(), POLLIN, [&] {
            const std::optional<CaughtSignal> caught = signals.take();
            give_up = caught && caught->number != SIGWINCH ? Clock::now() : give_up;
        });
        round.wait();
    }
    result.denials = denials_.denials();
    result.execs = denials_.execs();
}

} // namespace agtsbx
