#pragma once

#include "sandbox/notify/denial_recorder.h"
#include "sandbox/stdio/streams.h"
#include "sandbox/supervisor/foreground.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

/// One job in a sandbox, as the supervisor holds it: its streams, its timeout, its denials and its exit
/// status.
class Command {
public:
    /// Decides how each standard stream reaches the command. Throws InputError for one that must not.
    Command(const Plan& plan, OutputOptions output, const Log& log);

    [[nodiscard]] Streams& streams() { return streams_; }
    [[nodiscard]] DenialRecorder& denials() { return denials_; }

    /// Takes over the streams that init has made, and starts the clock. The arguments must outlive their use.
    void begin(const Channel& init, const Handles& handles, const ProcessTable& processes,
               DenialRecorder::Observer on_denial);
    /// Takes in what init says of this command: that it has stopped, has ended, or could not start.
    void hear(const Message& message);
    /// Passes on a signal that the caller sent to agtsbx.
    void pass_on(const CaughtSignal& signal) { foreground_.pass_on(signal); }

    /// Instant::max() if there is no timeout, or nothing left to time out.
    [[nodiscard]] Instant deadline() const { return deadline_; }
    /// Stops the clock. Returns false if the command has ended first.
    [[nodiscard]] bool time_out() { return std::exchange(deadline_, Instant::max()) != Instant::max(); }
    [[nodiscard]] double seconds() const { return seconds_since(started_); }
    /// How it ended by itself, if it has.
    [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
    [[nodiscard]] bool was_signalled() const { return foreground_.last_signal() != 0; }

    /// Once its processes are dead and the result has its ending: delivers the rest of the output, and adds
    /// the denials. If it `was_killed`, a reader that is stuck is not waited for.
    void finish(bool was_killed, const SignalWatcher& signals, Result& result);

private:
    const Plan& plan_;
    Streams streams_;
    DenialRecorder::Observer on_denial_;
    DenialRecorder denials_;
    const Channel* init_ = nullptr;
    Instant started_;
    Instant deadline_ = Instant::max();
    std::optional<Ending> ending_;
    Foreground foreground_{[this] { return streams_.terminal(); },
                           [this](const Message& order) { init_->send(order); },
                           [this] { std::ignore = streams_.flush(); }};
};

} // namespace agtsbx
