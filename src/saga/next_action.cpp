#include "saga/next_action.h"

#include "control/control_messages.h"

namespace agtsbx {
namespace {

std::size_t count_steps(const Saga& saga, const StepGroup& group, const Journal& journal, StepState state) {
    return static_cast<std::size_t>(std::ranges::count(
        group.steps, state, [&](std::size_t step) { return journal.progress(saga.steps[step].id).state; }));
}

bool was_agent_stopped(const Ending& ending) {
    return ending.reason == Reason::quarantined ||
           (ending.outcome == Outcome::killed && contains(kill_reasons, ending.reason));
}

} // namespace

std::vector<const SagaStep*> steps_to_run(const Saga& saga, const StepGroup& group, const Journal& journal) {
    std::vector<const SagaStep*> steps;
    for (const std::size_t index : group.steps) {
        const SagaStep& step = saga.steps[index];
        if (const StepState state = journal.progress(step.id).state;
            state == StepState::pending || state == StepState::executing) {
            steps.push_back(&step);
        }
    }
    return steps;
}

bool should_cancel_group(const Saga& saga, const StepGroup& group, const Journal& journal) {
    return group.policy != GroupPolicy::best_effort &&
           group.steps.size() - count_steps(saga, group, journal, StepState::failed) < group.needed;
}

bool has_group_succeeded(const Saga& saga, const StepGroup& group, const Journal& journal) {
    return count_steps(saga, group, journal, StepState::committed) >= group.needed;
}

std::vector<const SagaStep*> steps_to_undo(const Saga& saga, const Journal& journal) {
    std::map<std::string, const SagaStep*> by_id;
    for (const SagaStep& step : saga.steps) {
        by_id[step.id] = &step;
    }
    std::vector<const SagaStep*> steps;
    for (const std::string& id : journal.commit_order()) {
        if (journal.progress(id).state != StepState::compensated) {
            steps.push_back(by_id.at(id));
        }
    }
    std::ranges::reverse(steps);
    return steps;
}

StepPhase first_phase(const SagaStep& step, const StepProgress& progress) {
    return progress.state == StepState::executing && step.check.exists() ? StepPhase::rechecking
                                                                         : StepPhase::running;
}

AfterFailure after_failure(const SagaStep& step, const StepProgress& progress, StepPhase phase,
                           const RunAnswer& answer, bool is_cancelled) {
    const bool was_refused = answer.ending.outcome == Outcome::refused;
    if (answer.retry_after_ms && *answer.retry_after_ms <= static_cast<std::int64_t>(step.timeout_ms)) {
        return AfterFailure::wait_for_quota;
    }
    if (was_agent_stopped(answer.ending) && step.substitute && !progress.is_handed_over) {
        return AfterFailure::hand_over;
    }
    if (phase == StepPhase::rechecking || (is_cancelled && phase == StepPhase::running && !was_refused)) {
        return AfterFailure::not_counted;
    }
    return progress.failures < step.retries && !was_agent_stopped(answer.ending) && !was_refused
               ? AfterFailure::retry
               : AfterFailure::give_up;
}

} // namespace agtsbx
