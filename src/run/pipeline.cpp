#include "run/pipeline.h"

#include "backend/engines.h"
#include "base/random.h"
#include "base/units.h"
#include "govern/admission/quotas.h"
#include "govern/governor.h"
#include "govern/trust/threats.h"
#include "report/preview.h"
#include "run/host_files.h"
#include "run/planning_guard.h"
#include "run/preparation.h"
#include "sandbox/supervisor/launch.h"
#include "sandbox/supervisor/layers.h"
#include "store/artifact.h"
#include "store/result_json.h"
#include "store/summary.h"
#include "workspace/staged_run.h"

#include <tuple>

namespace agtsbx {
namespace {

// No quota bounds how often a request is refused, so these bound what it leaves in the records.
constexpr std::size_t largest_code_kept_if_refused = 64 * kib;
constexpr std::size_t largest_page_for_client = 512 * kib;

class Run {
public:
    Run(const Request& request, const Reporting& reporting, const Log& log, HostTask host_task = {})
        : request_(request), reporting_(reporting), log_(log), host_task_(std::move(host_task)) {
        result_.stage = request.stage;
        result_.session = request.session;
        result_.started_at = std::chrono::system_clock::now();
        result_.agent_id = request.agent_id.value_or(std::string(anonymous_agent));
        result_.job = request.job;
        result_.command = request.job.arguments;
    }

    Result carry_out(const std::optional<Error>& complaint) {
        try {
            result_.run_id = reporting_.run_id.value_or(random_id());
            host_ = inspect_host(reporting_.log_folder);
            result_.trace_id = trace_id_from(host_.environment);
            if (reporting_.result_file) {
                result_file_ = open_output_file(*reporting_.result_file, "--result", request_, host_);
            }
            load_config(host_, request_.config_file);
            log_.step("host inspected");
            if (complaint) {
                result_.ending = ending_for(*complaint);
            } else {
                admit();
                host_task_ ? do_host_task() : launch_if_possible();
            }
        } catch (const Cancelled& cancelled) {
            result_.ending = cancelled.ending();
            result_.interrupted = result_.ending.signal == SIGINT;
        } catch (const Throttled& throttled) {
            result_.ending = ending_for(throttled);
            result_.retry_after_ms = throttled.retry_after_ms();
        } catch (const RingBreach& breach) {
            result_.ending = ending_for(breach);
            if (!request_.operator_chose_options || dynamic_cast<const JobBreach*>(&breach) != nullptr) {
                needed_ring_ = breach.needed_ring();
            }
            const std::string& way_up = policy_.agent_trust.way_up;
            result_.ending.message += breach.needed_ring() == 2 && !way_up.empty() ? ", or " + way_up : "";
        } catch (const std::exception& error) {
            result_.ending = ending_for(error);
        }
        record();
        return std::move(result_);
    }

private:
    void admit() {
        inputs_ = {result_.run_id, "", {result_file_.path}};
        // Standard input is read while Ctrl-C still ends agtsbx, and a file once its stage is this run's.
        const bool reads_first = !request_.is_staged() || request_.job.code_file == "-";
        if (reads_first) {
            take_code();
        }
        // From here on a signal is the command's, and cannot keep the records from being finished.
        const SignalWatcher& signals = signals_.emplace();
        if (request_.is_staged()) {
            enter_stage(signals);
        }
        if (!reads_first) {
            const PlanningGuard guard(&signals, timeout_option(request_));
            take_code();
        }
        make_policy_anew();
        const SecretStore& secret_store = secret_store_.emplace(policy_.request.secrets, host_.environment);
        inputs_.placeholders = secret_store.placeholders();
        inputs_.certificates = secret_store.certificates_for_sandbox();

        open_records();
        if (reporting_.output_file) {
            output_file_ = open_output_file(*reporting_.output_file, "--output-file", request_, host_);
            inputs_.output_files.push_back(output_file_.path);
        }
        make_plan_anew();

        std::optional<std::string> approved;
        if (!policy_.approval_rule.empty() && !plan_.obstacle) {
            const Preview shown = preview();
            approved = fingerprint_of(shown);
            governor_.await_approval(policy_, approval_page(shown), signals);
            refresh(approved);
        }
        while (!governor_.admit(policy_, signals)) {
            refresh(approved);
        }
        if (artifact_ && !plan_.obstacle) {
            artifact_->keep();
        }
        log_.step("admitted");
    }

    [[nodiscard]] std::string approval_page(const Preview& shown) {
        const std::string page = host_task_ ? host_task_page(shown) : preview_page(shown);
        // The audit trail gets the page, and a person cannot be asked to approve a part of it.
        if (request_.narrowing && page.size() > largest_page_for_client) {
            throw InputError("the request is too large for a person to approve: the limit is {} of text",
                             format_size(largest_page_for_client));
        }
        return page + (artifact_ ? "\nThe code is in " + escape(artifact_->show()) + "\n" : "");
    }

    void take_code() {
        inputs_.code = read_code(request_, host_, inputs_.staging);
        result_.scan = scan_if_code(request_, inputs_.code, host_.config);
    }

    void enter_stage(const SignalWatcher& signals) {
        make_policy_anew(); // A request that is refused anyway gets no place.
        if (!policy_.request.is_staged()) {
            return;
        }
        governor_.await_stage(policy_.agent_trust, signals, [&] {
            if (std::optional<LayerLease> lease =
                    take_lease(request_, host_, governor_.look_up_agent(), result_.run_id, log_)) {
                inputs_.staging = staged_.emplace(std::move(*lease)).staging();
                request_.workspace = inputs_.staging->workspace;
            }
            return staged_.has_value();
        });
    }

    /// While a run waits, its agent's trust and the host's files may change.
    void refresh(const std::optional<std::string>& approved) {
        make_policy_anew();
        make_plan_anew();
        if (approved ? fingerprint_of(preview()) != *approved
                     : !policy_.approval_rule.empty() && !plan_.obstacle) {
            throw Refusal("plan_changed",
                          "the plan, or a file that the command names, has changed while the run waited; "
                          "an approval covers only what was shown");
        }
    }

    [[nodiscard]] Preview preview() const {
        return {policy_, plan_, layers_of(plan_, probe_cgroup(plan_.backend))};
    }

    void make_policy_anew() {
        const std::optional<Agent> agent = governor_.look_up_agent();
        make_policy_for(agent);
        if (request_.narrowing && request_.is_staged() && !policy_.request.is_staged()) {
            // Ring 3 has taken the operator's stage away. If the agent's ring widened while this run waits,
            // the run would write to the real workspace, so it stays at ring 3.
            request_.narrowing->ring = Ring::confined;
            result_.stage = result_.session = std::nullopt;
            inputs_.staging.reset();
            staged_.reset();
        }
        log_.step("policy made");
    }

    void make_policy_for(const std::optional<Agent>& agent) {
        const PlanningGuard guard(signals_ ? &*signals_ : nullptr, timeout_option(request_));
        const AgentTrust agent_trust = agent_trust_on(host_, request_, agent, result_.scan);
        agent_trust_ = agent_trust;
        policy_.agent_trust = agent_trust; // For the records, if the rest is refused.
        result_.level = agent_trust.profile.level;
        result_.ring = agent_trust.ring.value;
        result_.score = agent_trust.score;
        if (request_.action) {
            result_.action = find_action(*request_.action, host_.config.actions);
        }
        policy_ = make_policy(request_, agent_trust, host_.config);
        result_.job = policy_.request.job;
    }

    void make_plan_anew() {
        if (host_task_) {
            plan_.command = request_.job.arguments;
            return;
        }
        const PlanningGuard guard(signals_ ? &*signals_ : nullptr, policy_.rules().limits.timeout_ms);
        if (policy_.request.kept_home) {
            const std::string home = kept_home_folder(policy_, host_);
            make_folders(home, 0700);
            utimensat(AT_FDCWD, home.c_str(), nullptr, 0); // gc goes by the time of last use.
        }
        std::tie(plan_, mounts_) = plan_with_mounts(policy_, host_, inputs_);
        if (make_exposed_own_folders(plan_, host_)) {
            std::tie(plan_, mounts_) = plan_with_mounts(policy_, host_, inputs_);
        }
        result_.command = plan_.command;
        result_.artifact = artifact_ && (artifact_->is_kept() || !plan_.obstacle) ? artifact_->path() : "";
        log_.step("plan made");
    }

    void launch_if_possible() {
        if (plan_.obstacle) {
            result_.ending = *plan_.obstacle;
            result_.denials.assign(plan_.obstacle_denial.has_value() ? 1 : 0,
                                   shortened(plan_.obstacle_denial.value_or(Denial())));
            return;
        }
        const std::string out_folder =
            request_.out_folder ? prepare_out_folder(*request_.out_folder, plan_, request_, host_) : "";
        for (const std::string& notice : plan_.notices) {
            log_.warning(notice);
        }
        log_.info(fmt::format("run {}: {} risk ({}), ring {}", result_.run_id,
                              word_for(policy_.rules().level), policy_.agent_trust.profile_origin,
                              number_of(policy_.ring())));
        std::vector<RunObserver*> observers = {&governor_};
        if (staged_) {
            staged_->begin(plan_, host_, inputs_.output_files);
            observers.push_back(&*staged_);
        }
        const PlannedRun planned{policy_, plan_, host_};
        std::optional<FileWatch> file_watch;
        if (plan_.monitoring.files) {
            observers.push_back(&file_watch.emplace(
                planned, PlanSources{request_, agent_trust_, host_for(plan_, host_), inputs_}));
        }
        const std::unique_ptr<Engine> engine = make_engine(plan_, result_.run_id);
        teardown_.emplace(launch(plan_, std::move(mounts_),
                                 {log_,
                                  *signals_,
                                  *secret_store_,
                                  observers,
                                  {reporting_.capture_output, output_file_.file.get()},
                                  out_folder,
                                  engine.get()},
                                 result_));
        if (staged_) {
            teardown_.reset(); // A layer must not change while it is mounted.
            attempt([&] { staged_->finish(result_); });
        }
        if (file_watch && reporting_.on_footprint) {
            attempt([&] { reporting_.on_footprint(planned, file_watch->footprint(), result_); });
        }
        remark_on_workspace();
    }

    void do_host_task() {
        const Instant start = Clock::now();
        const RunControls controls{[](const Ending& ending) { throw Cancelled(ending); }, [] { return 0.0; }};
        governor_.forking_is_over();
        result_.ending = host_task_([&](PollSet& round) { governor_.watch(round, controls); });
        result_.usage.wall_seconds = seconds_since(start);
    }

    void open_records() {
        summary_was_tried_ = true;
        const std::string folder = prepare_log_folder(request_, host_);
        result_.log_file = summary_.emplace(folder, result_).path();
        // A quarantined agent's files are never collected, so it gets no more of them.
        if (request_.agent_id && !result_.scan.sha256.empty() && result_.ending.reason != "quarantined") {
            Artifact& artifact = artifact_.emplace(folder, result_, inputs_.code);
            if (inputs_.code.size() <= largest_code_kept_if_refused) {
                artifact.keep();
            }
        }
    }

    void remark_on_workspace() const {
        const WorkspaceMode mode =
            plan_.places.workspace.empty() ? WorkspaceMode::none : policy_.rules().workspace.value;
        const bool failed = result_.ending.outcome == Outcome::exited && result_.ending.exit_code != 0;
        if (mode == WorkspaceMode::scratch) {
            log_.warning("the workspace was a scratch copy; whatever the run wrote there is discarded");
        } else if (mode == WorkspaceMode::read_only && failed && result_.denials.empty() &&
                   isatty(STDERR_FILENO) != 0) {
            log_.warning("the workspace was read-only; if the command has to write there, add "
                         "--workspace-mode rw or scratch");
        }
    }

    void record() {
        Ending& ending = result_.ending;
        if (reporting_.fail_on_denial && !result_.denials.empty() && ending.reason.empty()) {
            ending.exit_code = exit_status::denied;
            ending.reason = "denial";
        }
        staged_.reset();
        if (!ending.message.empty()) {
            ending.message = shortened(Strings{ending.message}).front();
            const bool never_ran =
                ending.outcome == Outcome::refused || ending.outcome == Outcome::setup_failed;
            never_ran ? log_.error(ending.message) : log_.warning(ending.message);
        }
        // A request that the policy refuses is a run too. One that is malformed is not.
        if (!summary_was_tried_ && ending.outcome != Outcome::setup_failed && ending.reason != "bad_input") {
            result_.level = result_.level.value_or(request_.level.value_or(RiskLevel::medium));
            attempt([&] { open_records(); });
        }
        result_.artifact = artifact_ && artifact_->is_kept() ? artifact_->path() : "";
        artifact_.reset();
        attempt([&] {
            result_.threats = find_threats(result_, policy_.rules().monitoring, host_.config.threats);
        });
        if (summary_was_tried_) {
            attempt([&] { governor_.settle(policy_.rules(), needed_ring_); });
        }
        if (summary_) {
            attempt([&] { summary_->finish(result_, plan_.record_output); });
        }
        if (result_file_.file) {
            attempt([&] {
                check(write_all(result_file_.file.get(), result_json(result_, reporting_.capture_output))
                          ? 0
                          : -1,
                      "write --result");
            });
        }
        log_.step("records written");
        attempt([&] { governor_.sign_off(); });
        teardown_.reset();
        log_.step("sandbox removed");
    }

    /// A run whose record is lost must not look like a success.
    void attempt(const std::function<void()>& write_record) {
        try {
            write_record();
        } catch (const std::exception& error) {
            log_.error(error.what());
            result_.ending.exit_code =
                result_.ending.exit_code == 0 ? exit_status::not_run : result_.ending.exit_code;
        }
    }

    Request request_;
    const Reporting& reporting_;
    const Log& log_;
    HostTask host_task_;
    Host host_;
    Result result_;
    Governor governor_{host_, result_, log_, reporting_.on_state};
    RunInputs inputs_;
    AgentTrust agent_trust_; ///< Without the options.
    Policy policy_;
    Plan plan_;
    OwnedMounts mounts_;
    std::optional<SecretStore> secret_store_;
    std::optional<SignalWatcher> signals_;
    std::optional<StagedRun> staged_;
    std::optional<SandboxTeardown> teardown_;
    std::optional<int> needed_ring_;
    OutputFile result_file_;
    OutputFile output_file_;
    std::optional<SummaryFile> summary_;
    std::optional<Artifact> artifact_;
    bool summary_was_tried_ = false;
};

} // namespace

Result run_request(const Request& request, const Reporting& reporting, const Log& log,
                   const std::optional<Error>& complaint) {
    return Run(request, reporting, log).carry_out(complaint);
}

Result run_host_task(const Request& request, const Reporting& reporting, const Log& log,
                     const HostTask& host_task) {
    return Run(request, reporting, log, host_task).carry_out(std::nullopt);
}

} // namespace agtsbx
