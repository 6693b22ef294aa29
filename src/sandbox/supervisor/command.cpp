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
        foreground_.has_stopped(value);
    } else if (message.type == Message::Type::finished) {
        ending_ =
            ending_for_status(value, WIFSIGNALED(value) && WTERMSIG(value) == foreground_.last_signal());
        // A guest lives beside the command, so its word does not stop the clock.
        deadline_ = plan_.backend.is_engine ? deadline_ : Instant::max();
    } else if (message.type == Message::Type::exec_failed) {
        ending_ = ending_for_exec_failure(message);
    } else if (message.type == Message::Type::setup_failed) {
        ending_ = {Outcome::setup_failed, exit_status::not_run, Reason::host_error, message.read_text(), {}};
    }
}

void Command::finish(bool was_killed, const SignalWatcher& signals, Result& result) {
    result.interrupted = foreground_.was_interrupted() && result.ending.signal == SIGINT;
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
