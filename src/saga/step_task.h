#pragma once

#include "os/poll_set.h"
#include "saga/next_action.h"

#include <memory>

namespace agtsbx {

/// What all steps of one run of a saga share.
struct SagaContext {
    const Saga& saga;
    Journal& journal;
    bool quiet_output = false;
    /// Is told of each change of a step's state.
    std::function<void(const SagaStep&, const StepProgress&)> show = {};
};

/// Takes one step from where the journal has it to an end: through its attempts and checks, or its undo.
class StepTask {
public:
    StepTask(SagaContext& context, const SagaStep& step, bool undoes);

    void watch(PollSet& round);
    [[nodiscard]] bool is_over() const { return !worker_ && next_start_ == Instant::max(); }

    /// Ends its command, and makes no further attempt. Work that may have taken effect is still checked and
    /// recorded.
    void cancel();
    /// The same, but the step stays where it is, to be resumed.
    void interrupt();

private:
    void start();
    void take(const RunAnswer& answer);
    void fail(const RunAnswer& answer);
    void go_on_to(StepPhase phase, Milliseconds delay = {});
    void set_state(StepState state, const std::string& message = "");
    [[nodiscard]] const StepCommand& step_command() const;
    [[nodiscard]] Result run_step_command() const;

    SagaContext& context_;
    const SagaStep& step_;
    StepProgress progress_;
    StepPhase phase_;
    std::unique_ptr<Worker> worker_;
    Instant next_start_ = Clock::now();
    Instant kill_time_ = Instant::max();
    bool is_cancelled_ = false;
    bool is_interrupted_ = false;
};

} // namespace agtsbx
