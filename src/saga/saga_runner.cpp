#include "saga/saga_runner.h"

#include "sandbox/supervisor/signals.h"

#include <list>

namespace agtsbx {
namespace {

class SagaRunner {
public:
    explicit SagaRunner(SagaContext& context) : context_(context), journal_(context.journal) {}

    std::optional<int> run() {
        if (journal_.state() == SagaState::running) {
            const bool all_succeeded = std::ranges::all_of(
                context_.saga.groups, [this](const StepGroup& group) { return run_group(group); });
            move_to(all_succeeded ? SagaState::completed : SagaState::compensating);
        } else if (journal_.state() == SagaState::escalated) {
            move_to(SagaState::compensating);
        }
        if (journal_.state() == SagaState::compensating) {
            move_to(undo_all() ? SagaState::failed : SagaState::escalated);
        }
        journal_.sync();
        return interruption_;
    }

private:
    void move_to(SagaState state) {
        if (!interruption_) {
            journal_.set(state);
        }
    }

    bool run_group(const StepGroup& group) {
        std::list<StepTask> tasks;
        for (const SagaStep* step : steps_to_run(context_.saga, group, journal_)) {
            tasks.emplace_back(context_, *step, false);
        }
        run_tasks(tasks, [&] {
            if (should_cancel_group(context_.saga, group, journal_)) {
                std::ranges::for_each(tasks, &StepTask::cancel);
            }
        });
        return !interruption_ && has_group_succeeded(context_.saga, group, journal_);
    }

    /// One that cannot be undone does not keep the others from it.
    bool undo_all() {
        for (const SagaStep* step : steps_to_undo(context_.saga, journal_)) {
            if (interruption_) {
                break;
            }
            std::list<StepTask> task;
            task.emplace_back(context_, *step, true);
            run_tasks(task, [] {});
        }
        return steps_to_undo(context_.saga, journal_).empty();
    }

    void run_tasks(std::list<StepTask>& tasks, const std::function<void()>& after_each_round) {
        for (after_each_round(); !std::ranges::all_of(tasks, &StepTask::is_over); after_each_round()) {
            PollSet round;
            // First, so that a step that the same Ctrl-C has ended is not taken for a failure.
            round.on_ready(signals_.descriptor(), POLLIN, [&] { handle_signal(tasks); });
            for (StepTask& task : tasks) {
                task.watch(round);
            }
            round.wait();
        }
    }

    void handle_signal(std::list<StepTask>& tasks) {
        if (const std::optional<int> number = signals_.take_ending_signal()) {
            interruption_ = number;
            std::ranges::for_each(tasks, &StepTask::interrupt);
        }
    }

    SagaContext& context_;
    Journal& journal_;
    SignalWatcher signals_;
    std::optional<int> interruption_;
};

} // namespace

std::optional<int> run_saga_to_end(SagaContext& context) {
    return SagaRunner(context).run();
}

} // namespace agtsbx
