#include "saga/step_task.h"

#include "base/digest.h"
#include "saga/api_call.h"

#include <csignal>

namespace agtsbx {

StepTask::StepTask(SagaContext& context, const SagaStep& step, bool undoes)
    : context_(context), step_(step), progress_(context.journal.progress(step.id)),
      phase_(undoes ? StepPhase::undoing : first_phase(step, progress_)) {
    if (undoes && progress_.state != StepState::compensating) {
        progress_.failures = 0;
    }
    if (undoes && !step.undo.exists()) {
        next_start_ = Instant::max();
        set_state(StepState::compensation_failed, "it has no undo");
    }
}

const StepCommand& StepTask::step_command() const {
    return phase_ == StepPhase::running ? step_.run : phase_ == StepPhase::undoing ? step_.undo : step_.check;
}

/// In the worker's process.
Result StepTask::run_step_command() const {
    const SagaSetting& setting = context_.journal.setting();
    check(chdir(setting.folder.c_str()), "enter {}", setting.folder);
    setenv("TRACEPARENT",
           fmt::format("00-{}-{}-01", setting.trace_id, sha256(step_.id).substr(0, 16)).c_str(), 1);

    Request request;
    request.agent_id = progress_.is_handed_over ? step_.substitute : step_.agent;
    // A check only looks, so it asks for no right and no approval of the step's.
    request.action = &step_command() == &step_.check ? std::nullopt : step_.action;
    request.ring_from_agent = true;
    request.operator_chose_options = true;
    request.level = step_.level;
    request.profile =
        step_.profile ? std::optional(Sourced<std::string>{*step_.profile, "--profile"}) : std::nullopt;
    request.limits = {{&limit_kinds().front(), step_.timeout_ms}};
    request.config_file = setting.config_file;
    request.protected_files = context_.saga.profile_files;
    request.protected_files.push_back(setting.file);
    const Reporting reporting{setting.log_folder, {}, {}};
    if (const std::optional<Job>& job = step_command().job) {
        request.job = *job;
        request.stage = setting.stage;
        return run_request(request, reporting, Log());
    }
    const char* purpose = phase_ == StepPhase::undoing ? "undo" : "execute";
    const Json body = {{"saga_id", setting.id},
                       {"instance", setting.instance},
                       {"step_id", step_.id},
                       {"phase", purpose},
                       {"action_id", or_null(step_.action)}};
    const ApiCall call{setting.base_url.value_or("") + step_command().api_path,
                       fmt::format("{}:{}:{}", setting.instance, step_.id, purpose), to_line(body),
                       Milliseconds(step_.timeout_ms)};
    request.job.arguments = {"POST", call.url};
    return run_host_task(request, reporting, Log(), host_task_for(call));
}

void StepTask::set_state(StepState state, const std::string& message) {
    progress_.state = state;
    progress_.message = message;
    context_.journal.set(step_.id, progress_);
    context_.show(step_, progress_);
}

void StepTask::start() {
    next_start_ = Instant::max();
    if (phase_ == StepPhase::running || phase_ == StepPhase::undoing) {
        progress_.attempts += phase_ == StepPhase::running ? 1 : 0;
        set_state(phase_ == StepPhase::running ? StepState::executing : StepState::compensating,
                  progress_.failures > 0 ? progress_.message : "");
        context_.journal.sync(); // With it goes the commit of the step before.
    }
    worker_ = std::make_unique<Worker>([this] { return run_step_command(); }, context_.quiet_output);
}

void StepTask::watch(PollSet& round) {
    round.on_ready(worker_ ? worker_->descriptor() : -1, POLLIN, [this] {
        const RunAnswer answer = std::exchange(worker_, nullptr)->finish();
        kill_time_ = Instant::max();
        take(answer);
    });
    round.at(kill_time_, [this] {
        kill_time_ = Instant::max();
        if (worker_) {
            worker_->signal(SIGKILL);
        }
    });
    round.at(next_start_, [this] {
        if (next_start_ != Instant::max()) {
            start();
        }
    });
}

void StepTask::go_on_to(StepPhase phase, Milliseconds delay) {
    phase_ = phase;
    if (is_cancelled_ && phase == StepPhase::running) {
        set_state(StepState::failed, "cancelled, because another step of its fan-out failed");
    } else if (!is_interrupted_) {
        next_start_ = Clock::now() + delay;
    }
}

void StepTask::take(const RunAnswer& answer) {
    progress_.run_id = answer.run_id;
    if (answer.succeeded() && phase_ == StepPhase::running && step_.check.exists()) {
        go_on_to(StepPhase::checking);
    } else if (answer.succeeded()) {
        set_state(phase_ == StepPhase::undoing ? StepState::compensated : StepState::committed);
    } else if (!is_interrupted_) {
        fail(answer);
    }
}

void StepTask::fail(const RunAnswer& answer) {
    const Ending& ending = answer.ending;
    const StepPhase again = phase_ == StepPhase::undoing ? StepPhase::undoing : StepPhase::running;
    std::string cause =
        ending.message.empty() ? fmt::format("it exited with {}", ending.exit_code) : ending.message;
    if (phase_ == StepPhase::checking) {
        cause =
            fmt::format("{} is not proved: {}", step_.goal.empty() ? "its goal" : quote(step_.goal), cause);
    }
    switch (after_failure(step_, progress_, phase_, answer, is_cancelled_)) {
    case AfterFailure::wait_for_quota:
        progress_.attempts -= phase_ == StepPhase::running ? 1 : 0;
        go_on_to(phase_, Milliseconds(answer.retry_after_ms.value_or(0)));
        break;
    case AfterFailure::hand_over:
        progress_.is_handed_over = true;
        set_state(progress_.state, fmt::format("handed to {}: {}", step_.substitute.value_or(""), cause));
        go_on_to(phase_ == StepPhase::checking ? StepPhase::rechecking : phase_);
        break;
    case AfterFailure::not_counted: go_on_to(StepPhase::running); break;
    case AfterFailure::retry:
        ++progress_.failures;
        progress_.message = cause;
        go_on_to(again, Milliseconds(100) * progress_.failures);
        break;
    case AfterFailure::give_up:
        ++progress_.failures;
        set_state(phase_ == StepPhase::undoing ? StepState::compensation_failed : StepState::failed, cause);
        break;
    }
}

void StepTask::cancel() {
    if (std::exchange(is_cancelled_, true) || phase_ != StepPhase::running || is_over()) {
        return;
    }
    if (!worker_) {
        next_start_ = Instant::max();
        go_on_to(StepPhase::running);
    } else if (step_command().job) {
        worker_->signal(SIGTERM);
        kill_time_ = Clock::now() + std::chrono::seconds(2);
    }
}

void StepTask::interrupt() {
    is_interrupted_ = true;
    next_start_ = Instant::max();
    if (worker_) {
        worker_->signal(SIGTERM);
        kill_time_ = std::min(kill_time_, Clock::now() + std::chrono::seconds(2));
    }
}

} // namespace agtsbx
