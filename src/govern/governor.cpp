#include "govern/governor.h"

#include "base/units.h"
#include "control/lock_wait.h"
#include "govern/admission/queue.h"
#include "govern/admission/quotas.h"
#include "govern/approvals/approvals.h"
#include "govern/finish_run.h"
#include "govern/records/notify.h"
#include "govern/trust/trust_outcome.h"
#include "os/relay.h"

#include <termios.h>
#include <tuple>

namespace agtsbx {
namespace {

constexpr Milliseconds report_interval(1000);

Ending ending_for(Reason reason) {
    const std::string cause = reason == Reason::elevation_ended
                                  ? "the elevation that its ring rested on has ended"
                              : reason == Reason::quarantine_timeout ? "its agent is quarantined"
                              : reason == Reason::session_timeout    ? "its session is over"
                              : reason == Reason::cancelled ? "its client has gone, or its server is stopping"
                                                            : "by `agtsbx kill`";
    return {Outcome::killed, exit_status::killed, reason,
            fmt::format("killed: {} ({})", cause, word_for(reason)), SIGKILL};
}

void cancel(const Ending& ending) {
    throw Cancelled(ending);
}

bool can_prompt() {
    return isatty(STDERR_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/// Nothing if another reader took the line.
std::optional<bool> read_yes_or_no() {
    std::array<char, 256> line{};
    const ssize_t size = read_briefly(STDIN_FILENO, line);
    const std::string answer =
        lowercase(trim({line.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))}));
    return size < 0 && errno == EINTR ? std::nullopt : std::optional(answer == "y" || answer == "yes");
}

} // namespace

State& Governor::state() {
    return state_ ? *state_ : state_.emplace(host_, result_.trace_id);
}

void Governor::close_state() {
    if (state_) {
        append(alerts_, state_->take_alerts());
        state_.reset();
    }
}

void Governor::change(const std::function<void()>& work) {
    if (!control_fifo_) {
        control_fifo_.emplace(make_state_folder(host_), result_.run_id, result_.agent_id);
    }
    state().change(work);
}

void Governor::tolerate_if_anonymous(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        if (!is_anonymous()) {
            throw;
        }
        if (!std::exchange(state_has_failed_, true)) {
            log_.warning(fmt::format("this run is missing from the audit trail: {}", error.what()));
        }
    }
}

std::optional<Agent> Governor::look_up_agent() {
    if (is_anonymous()) {
        return std::nullopt;
    }
    Agent agent = read_agent(state(), result_.agent_id);
    refuse_if_quarantined(agent);
    return agent;
}

void Governor::announce(RunState run_state) const {
    if (on_state_) {
        on_state_(word_for(run_state));
    }
}

void Governor::check_admission(const AgentTrust& agent_trust) {
    if (is_anonymous()) {
        return;
    }
    const Agent agent = enrol(state(), result_.agent_id);
    refuse_if_quarantined(agent);
    if (agent_trust.elevation &&
        !(agent.elevation && agent.elevation->until == agent_trust.elevation->until)) {
        throw Refusal(Reason::elevation_ended, "the elevation that the run's ring rested on has just ended");
    }
    check_quotas(state().database(), host_.config.caps, agent_trust);
}

void Governor::await_stage(const AgentTrust& agent_trust, const SignalWatcher& signals,
                           const std::function<bool()>& try_take_stage) {
    if (!try_take_stage()) {
        tolerate_if_anonymous([&] {
            change([&] {
                list_run(state(), subject_of(result_), RunState::awaiting_stage, agent_trust,
                         result_.command);
            });
        });
        log_.warning("waiting for a turn: another run is working on the same staged writes");
        announce(RunState::awaiting_stage);
        const std::string folder = state_folder(host_);
        LockWait lock(result_.stage
                          ? stage_lock_path(folder, *result_.stage)
                          : session_agent_lock_path(folder, result_.session.value_or(""), result_.agent_id));
        wait_until(try_take_stage, signals, [&](PollSet& round) { lock.watch(round); });
    }
}

void Governor::await_approval(const Policy& policy, const std::string& page, const SignalWatcher& signals) {
    const ApprovalRules& rules = host_.config.approvals;
    const Subject subject = subject_of(result_);
    change([&] { record_lost_runs(state()); });
    change([&] {
        check_admission(policy.agent_trust);
        list_run(state(), subject, RunState::awaiting_approval, policy.agent_trust, result_.command);
        request_approval(state(), subject, policy.approval_rule, page);
    });
    const Instant deadline = Clock::now() + Milliseconds(rules.timeout_ms);
    announce(RunState::awaiting_approval);
    const bool prompts = rules.prompt && can_prompt();
    std::ignore = write_unless_stuck(STDERR_FILENO, prompts ? page + "\n" : "");
    log_.warning(fmt::format("waiting up to {0} for `agtsbx approve {1}` or `agtsbx reject {1}`: {2}",
                             format_duration(rules.timeout_ms), result_.run_id, policy.approval_rule));
    send_alerts(state().take_alerts(), host_.config.alerts, log_,
                [this](PollSet& round) { watch_kill_requests(round, cancel); });
    if (prompts) {
        tcflush(STDIN_FILENO, TCIFLUSH); // What was typed before the plan was shown is no answer to it.
        std::ignore = write_unless_stuck(STDERR_FILENO, "agtsbx: run it? [y/N] ");
    }

    const Verdict verdict = await_verdict(deadline, prompts, signals);
    if (verdict == Verdict::rejected) {
        throw Refusal(Reason::approval_rejected, "the run was rejected");
    }
    if (verdict != Verdict::approved) {
        throw Refusal(Reason::approval_expired, "nobody approved the run within {} (approvals.timeout)",
                      format_duration(rules.timeout_ms));
    }
}

Verdict Governor::await_verdict(Instant deadline, bool prompts, const SignalWatcher& signals) {
    const auto decide = [&](Verdict verdict, const char* by) {
        change([&] { decide_approval(state(), subject_of(result_), verdict, by); });
    };
    const auto read_answer = [&] {
        const std::optional<bool> consent = can_prompt() ? read_yes_or_no() : std::nullopt;
        if (consent && Clock::now() < deadline) {
            decide(*consent ? Verdict::approved : Verdict::rejected, "prompt");
        }
    };
    std::optional<Verdict> verdict;
    wait_until(
        [&] {
            after_wakers_commit([&] { verdict = verdict_on(state(), result_.run_id); });
            return verdict.has_value();
        },
        signals,
        [&](PollSet& round) {
            round.at(deadline, [&] { decide(Verdict::expired, "timeout"); });
            if (prompts && can_prompt()) {
                round.on_ready(STDIN_FILENO, POLLIN, read_answer);
            } else if (prompts) {
                // Nothing tells a background job that it has been brought back to the foreground.
                round.at(Clock::now() + Milliseconds(250), [] {});
            }
        });
    return verdict.value_or(Verdict::expired);
}

void Governor::start(const AgentTrust& agent_trust) {
    const std::optional<std::int64_t> usage_id =
        is_anonymous() ? std::nullopt : std::optional(charge_run(state().database(), agent_trust));
    list_run(state(), subject_of(result_), RunState::running, agent_trust, result_.command, usage_id);
    record_start(state(), result_);
    usage_id_ = usage_id;
}

bool Governor::admit(const Policy& policy, const SignalWatcher& signals) {
    const AgentTrust& agent_trust = policy.agent_trust;
    if (is_anonymous()) {
        unrecorded_start_ =
            &agent_trust; // Nothing can refuse it, so this is done while init builds the root.
        close_state();
        return started_ = true;
    }
    bool may_start = false;
    std::exception_ptr refusal;
    change([&] {
        record_lost_runs(state());
        try {
            check_admission(agent_trust);
        } catch (const Refusal&) {
            refusal = std::current_exception(); // The lost runs stay recorded, and may be the cause.
            return;
        }
        may_start = position_in_queue(state(), result_.run_id).has_turn();
        if (may_start) {
            start(agent_trust);
        } else {
            list_run(state(), subject_of(result_), RunState::queued, agent_trust, result_.command);
            state().record("run_queued", subject_of(result_), Json::object());
        }
    });
    if (refusal) {
        std::rethrow_exception(refusal);
    }
    if (may_start) {
        if (agent_trust.elevation) {
            kill_times_[Reason::elevation_ended] =
                Clock::now() + Milliseconds(agent_trust.elevation->until - timestamp_now());
        }
        next_report_ = Clock::now() + report_interval;
        close_state();
        return started_ = true;
    }
    log_.warning(fmt::format("waiting for a turn: limits.max_concurrent is {}",
                             host_.config.caps.concurrent.value_or(0)));
    announce(RunState::queued);
    await_slot(agent_trust, signals);
    return false;
}

void Governor::await_slot(const AgentTrust& agent_trust, const SignalWatcher& signals) {
    SlotWait wait(state(), result_.run_id);
    bool has_slot = false;
    wait_until(
        [&] {
            if (wait.is_worth_trying(was_woken_)) {
                change([&] {
                    has_slot = wait.may_take_slot();
                    if (has_slot) {
                        list_run(state(), subject_of(result_), RunState::running, agent_trust,
                                 result_.command);
                        move_to_back_of_queue(state(), result_.agent_id);
                    }
                });
            }
            return has_slot;
        },
        signals, [&](PollSet& round) { wait.watch(round); });
    wake_first_in_queue(state());
}

void Governor::wait_until(const std::function<bool()>& done, const SignalWatcher& signals,
                          const std::function<void(PollSet&)>& watch_for_it) {
    while (!done()) {
        // A grace is for what is running. What has not started is refused.
        if (kill_times_.contains(Reason::quarantine_timeout)) {
            after_wakers_commit([this] { std::ignore = look_up_agent(); });
        }
        was_woken_ = false;
        PollSet round;
        round.on_ready(signals.descriptor(), POLLIN, [&] { signals.obey_while_waiting(); });
        watch_kill_requests(round, cancel);
        watch_for_it(round);
        round.wait();
    }
}

/// Another process writes to the control FIFO within its transaction, so that its death cannot leave a change
/// unannounced. Taking the write lock waits for that transaction's end.
void Governor::after_wakers_commit(const std::function<void()>& read_state) {
    was_woken_ ? change(read_state) : read_state();
}

void Governor::before_command_starts() {
    if (const AgentTrust* agent_trust = std::exchange(unrecorded_start_, nullptr)) {
        tolerate_if_anonymous([&] {
            change([&] {
                record_lost_runs(state());
                start(*agent_trust);
            });
        });
    } else if (!is_anonymous()) {
        std::ignore = state();
    }
    announce(RunState::running);
}

void Governor::watch_kill_requests(PollSet& round, const std::function<void(const Ending&)>& end) {
    round.on_ready(control_fifo_ ? control_fifo_->descriptor() : -1, POLLIN, [this] {
        was_woken_ = true;
        for (const KillRequest& request :
             control_fifo_ ? control_fifo_->take() : std::vector<KillRequest>()) {
            const auto earlier = kill_times_.find(request.reason);
            const Instant time = Clock::now() + request.delay.value_or(Milliseconds(0));
            if (!request.delay) {
                kill_times_.erase(request.reason);
            } else if (earlier != kill_times_.end()) {
                earlier->second = std::min(earlier->second, time);
            } else if (request.reason != Reason::elevation_ended) { // Else its ring rests on none.
                kill_times_[request.reason] = time;
            }
        }
    });
    for (const auto& [reason, time] : kill_times_) {
        round.at(time, [this, end, due = reason] {
            if (kill_times_.erase(due) > 0) {
                end(ending_for(due));
            }
        });
    }
}

void Governor::watch(PollSet& round, const RunControls& controls) {
    watch_kill_requests(round, controls.end);
    if (!controls.is_idle || !unrecorded_violations_.empty()) {
        round.at(next_report_, [&] { report_progress(controls.cpu_seconds()); });
    }
}

/// So that the quota counts what is still running, and what a killed launcher had used.
void Governor::report_progress(double cpu_seconds) {
    next_report_ = Clock::now() + report_interval;
    report_violations();
    if (usage_id_ && state_ && cpu_seconds - reported_cpu_seconds_ >= 1 &&
        state_->change_if_free([&] { charge_cpu_so_far(cpu_seconds); })) {
        reported_cpu_seconds_ = cpu_seconds;
    }
}

void Governor::charge_cpu_so_far(double cpu_seconds) {
    if (usage_id_ && !is_live()) {
        charge_cpu(state().database(), *usage_id_, cpu_seconds);
    } else if (usage_id_ && cpu_seconds > reported_cpu_seconds_) {
        charge_recent_cpu(state().database(), result_.agent_id, result_.level.value_or(RiskLevel::medium),
                          cpu_seconds - reported_cpu_seconds_);
    }
}

/// A run has one violation at most. A live sandbox has one for each command, which calls count_violation.
void Governor::denied(const Denial& denial) {
    const bool has_one = has_violation_on_record_ || !unrecorded_violations_.empty();
    if (std::optional<Violation> violation = has_one || is_live() ? std::nullopt : violation_by(denial)) {
        count_violation(std::move(*violation));
    }
}

void Governor::count_violation(Violation violation) {
    if (!is_anonymous()) {
        unrecorded_violations_.push_back(std::move(violation));
        report_violations();
    }
}

/// At once, so that it counts towards a quarantine, and the launcher's death does not erase it. The
/// supervisor cannot wait for the database, so this is repeated until it succeeds.
void Governor::report_violations() {
    bool quarantines = false;
    while (!unrecorded_violations_.empty() && state_ && state_->change_if_free([&] {
        quarantines = record_violation(*state_, subject_of(result_), unrecorded_violations_.front());
    })) {
        unrecorded_violations_.pop_front();
        has_violation_on_record_ = true;
        has_quarantined_ = has_quarantined_ || quarantines;
    }
}

void Governor::admit_command(const AgentTrust& agent_trust, Charge charge, double cpu_seconds,
                             const Json& started) {
    report_violations();
    // Less than this waits for a later command. Most would be rounded away, and each charge is a write.
    constexpr double least_charge_seconds = 0.05;
    cpu_seconds =
        cpu_seconds - reported_cpu_seconds_ < least_charge_seconds ? reported_cpu_seconds_ : cpu_seconds;
    std::exception_ptr refusal;
    change([&] {
        if (!is_anonymous()) {
            charge_cpu_so_far(cpu_seconds);
            try {
                refuse_if_quarantined(read_agent(state(), result_.agent_id));
                check_quotas(state().database(), host_.config.caps, agent_trust, charge);
            } catch (const Refusal&) {
                refusal = std::current_exception(); // The CPU time stays charged.
                return;
            }
        }
        if (charge == Charge::command) {
            if (!is_anonymous()) {
                charge_command(state().database(), agent_trust);
            }
            state().record("command_started", subject_of(result_), started);
        }
    });
    reported_cpu_seconds_ = cpu_seconds;
    if (refusal) {
        std::rethrow_exception(refusal);
    }
}

void Governor::record_command(std::string_view type, const Json& fields) {
    change([&] { state().record(type, subject_of(result_), fields); });
}

void Governor::finish(const Profile& profile, std::optional<int> needed_ring) {
    if (result_.ending.reason == Reason::state_unavailable || state_has_failed_) {
        return; // It has been said, and trying again would only wait again.
    }
    tolerate_if_anonymous([&] {
        state().change([&] {
            if (std::exchange(unrecorded_start_, nullptr) != nullptr) {
                record_start(state(), result_);
            }
            charge_cpu_so_far(result_.usage.cpu_seconds);
            has_quarantined_ |= finish_run(
                state(), {result_, profile, started_, usage_id_, needed_ring, has_violation_on_record_});
        });
        if (has_quarantined_) {
            log_.warning(fmt::format(
                "{0} is now quarantined; an operator ends that with `agtsbx release {0}`", result_.agent_id));
        }
    });
}

void Governor::close() {
    close_state();
    control_fifo_.reset();
    send_alerts(std::exchange(alerts_, {}), host_.config.alerts, log_);
}

} // namespace agtsbx
