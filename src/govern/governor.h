#pragma once

#include "govern/admission/quotas.h"
#include "govern/approvals/approvals.h"
#include "govern/runs.h"
#include "govern/trust/agents.h"
#include "policy/rules/policy.h"
#include "sandbox/supervisor/run_observer.h"
#include "sandbox/supervisor/signals.h"

#include <deque>

namespace agtsbx {

/// One run's dealings with the shared state, in the order of its methods. An agent's run is refused
/// if the state cannot be had. An anonymous one goes on with a warning, unless it needs approval.
class Governor : public RunObserver {
public:
    /// `result` has its ids already, and is read as it fills.
    Governor(const Host& host, const Result& result, const Log& log,
             std::function<void(const std::string&)> on_state)
        : host_(host), result_(result), log_(log), on_state_(std::move(on_state)) {}

    /// Nothing for an anonymous run. Throws Refusal if the agent is quarantined.
    [[nodiscard]] std::optional<Agent> look_up_agent();
    /// Returns once `try_take_stage` succeeds, or throws Refusal or Cancelled.
    void await_stage(const AgentTrust& agent_trust, const SignalWatcher& signals,
                     const std::function<bool()>& try_take_stage);
    /// Shows the page, and returns once a person has approved it. Else it throws Refusal or Cancelled.
    void await_approval(const Policy& policy, const std::string& page, const SignalWatcher& signals);
    /// Takes a slot and charges the quotas, or throws Refusal or Cancelled. Returns false if it had to wait
    /// for the slot: the run then has it, and has to be planned and admitted anew.
    [[nodiscard]] bool admit(const Policy& policy, const SignalWatcher& signals);

    void before_command_starts() override;
    void denied(const Denial& denial) override;
    void watch(PollSet& round, const RunControls& controls) override;

    // For the commands of a live sandbox. The first two throw if the state cannot be had, even for an
    // anonymous run.

    /// Throws Refusal for a quarantine or a quota. Else it charges the command, and records the event if
    /// there is one.
    void admit_command(const AgentTrust& agent_trust, Charge charge, double cpu_seconds, const Json& started);
    void record_command(std::string_view type, const Json& fields);
    void count_violation(Violation violation);

    /// Records how the run ended, and what follows for its agent. `needed_ring` is from a RingBreach.
    void finish(const Profile& profile, std::optional<int> needed_ring);
    /// Ends the run as others see it, and sends its alerts.
    void close();

private:
    [[nodiscard]] bool is_anonymous() const { return result_.agent_id == anonymous_agent; }
    [[nodiscard]] bool is_live() const { return !result_.sandbox.empty(); }
    /// Opens the state if need be.
    [[nodiscard]] State& state();
    void close_state();
    /// As State::change. Other processes can reach the run from the first one on.
    void change(const std::function<void()>& work);
    void tolerate_if_anonymous(const std::function<void()>& work);

    void announce(RunState run_state) const;
    /// Throws Refusal for a quarantine, an elevation that has ended, or a quota.
    void check_admission(const AgentTrust& agent_trust);
    void start(const AgentTrust& agent_trust);
    void await_slot(const AgentTrust& agent_trust, const SignalWatcher& signals);
    [[nodiscard]] Verdict await_verdict(Instant deadline, bool prompts, const SignalWatcher& signals);
    /// Sleeps, and obeys signals and kill requests meanwhile. `done` is asked again only after one of those,
    /// or an event that `watch_for_it` has added to the round.
    void wait_until(const std::function<bool()>& done, const SignalWatcher& signals,
                    const std::function<void(PollSet&)>& watch_for_it);
    void after_wakers_commit(const std::function<void()>& read_state);
    void watch_kill_requests(PollSet& round, const std::function<void(const Ending&)>& end);
    void report_progress(double cpu_seconds);
    void charge_cpu_so_far(double cpu_seconds);
    void report_violations();

    const Host& host_;
    const Result& result_;
    const Log& log_;
    std::function<void(const std::string&)> on_state_;
    std::optional<State> state_;
    std::optional<ControlFifo> control_fifo_;
    const AgentTrust* unrecorded_start_ =
        nullptr; ///< An anonymous run's, which waits for before_command_starts.
    std::map<Reason, Instant> kill_times_;
    std::optional<std::int64_t> usage_id_;
    Instant next_report_ = Instant::max();
    double reported_cpu_seconds_ = 0;
    std::deque<Violation> unrecorded_violations_;
    bool has_violation_on_record_ = false;
    bool has_quarantined_ = false;
    Strings alerts_;
    bool was_woken_ = false; ///< Something came to the control FIFO in the last round of waiting.
    bool started_ = false;
    bool state_has_failed_ = false;
};

} // namespace agtsbx
