#pragma once

// What a saga does next, from its definition and its journal. Nothing here starts or changes anything.

#include "saga/definition.h"
#include "saga/journal.h"
#include "saga/worker.h"

namespace agtsbx {

/// The steps of a group that have not ended yet, whether or not they had started.
[[nodiscard]] std::vector<const SagaStep*> steps_to_run(const Saga& saga, const StepGroup& group,
                                                        const Journal& journal);
/// Whether so many steps have failed that the group's other commands are to be ended.
[[nodiscard]] bool should_cancel_group(const Saga& saga, const StepGroup& group, const Journal& journal);
[[nodiscard]] bool has_group_succeeded(const Saga& saga, const StepGroup& group, const Journal& journal);
/// The steps that were committed and are not yet undone, the last to be committed first.
[[nodiscard]] std::vector<const SagaStep*> steps_to_undo(const Saga& saga, const Journal& journal);

/// Which of a step's commands is run. `rechecking` is the check of work that may or may not have been done,
/// such as that of a step that was executing when the saga was killed.
enum class StepPhase { rechecking, running, checking, undoing };

/// Where the work of a step starts or resumes.
[[nodiscard]] StepPhase first_phase(const SagaStep& step, const StepProgress& progress);

enum class AfterFailure {
    wait_for_quota, ///< And then repeat the command. It costs no attempt.
    hand_over,      ///< To the step's substitute.
    not_counted,    ///< The command only found the work undone, or its fan-out ended it.
    retry,
    give_up
};

/// What follows a command that did not succeed. `progress` does not count this failure yet.
[[nodiscard]] AfterFailure after_failure(const SagaStep& step, const StepProgress& progress, StepPhase phase,
                                         const RunAnswer& answer, bool is_cancelled);

} // namespace agtsbx
