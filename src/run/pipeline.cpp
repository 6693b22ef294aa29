#include "run/pipeline.h"

#include "base/paths.h"
#include "base/random.h"
#include "base/units.h"
#include "plan/named_paths.h"
#include "run/host_files.h"
#include "sandbox/launch.h"
#include "sandbox/layers.h"
#include "store/result_json.h"
#include "store/summary.h"

#include <tuple>

namespace agtsbx {
namespace {

constexpr std::size_t largest_code = 16 * mib;

std::string read_code(const Request& request, const Host& host) {
    const std::optional<std::string>& file = request.job.code_file;
    if (!file) {
        return "";
    }
    if (*file != "-") {
        std::ignore = resolve_named(*file, "--code", PathUse::run, request, host);
        return read_named_file(*file, "--code", largest_code);
    }
    std::string code = read_up_to(STDIN_FILENO, largest_code + 1);
    if (code.size() > largest_code) {
        throw InputError("--code from standard input is too large: the limit is {} MiB", largest_code / mib);
    }
    return code;
}

/// Whether root's mounts can be idmapped is known only by trying, and decides who the sandbox is.
std::pair<Plan, OwnedMounts> plan_with_mounts(const Policy& policy, Host host, const RunInputs& inputs) {
    Plan plan = make_plan(policy, host, inputs);
    if (std::optional<OwnedMounts> mounts = make_owned_mounts(plan)) {
        return {std::move(plan), std::move(*mounts)};
    }
    host.can_idmap = false;
    return {make_plan(policy, host, inputs), OwnedMounts()};
}

Ending ending_for(const Error& error) {
    const bool host_failed = std::string_view(error.reason()) == "host_error";
    return {host_failed ? Outcome::setup_failed : Outcome::refused,
            exit_status::not_run,
            error.reason(),
            error.what(),
            {}};
}

class Run {
public:
    Run(const Request& request, const Reporting& reporting, const Log& log)
        : request_(request), reporting_(reporting), log_(log) {
        result_.started_at = std::chrono::system_clock::now();
        result_.agent_id = request.agent_id.value_or(std::string(anonymous_agent));
        result_.job = request.job;
        result_.command = request.job.arguments;
    }

    Result carry_out(const std::optional<Error>& complaint) {
        try {
            result_.run_id = random_id();
            host_ = inspect_host(reporting_.log_folder);
            if (reporting_.result_file) {
                result_file_ = open_output_file(*reporting_.result_file, "--result", request_, host_);
            }
            if (complaint) {
                result_.ending = ending_for(*complaint);
            } else {
                admit_and_launch();
            }
        } catch (const Error& error) {
            result_.ending = ending_for(error);
        }
        record();
        return std::move(result_);
    }

private:
    void admit_and_launch() {
        const Standing standing = find_standing(request_, host_.profile_search);
        result_.level = standing.profile.level;
        result_.ring = standing.ring.value;
        result_.score = standing.score;
        const Policy policy = make_policy(request_, standing);
        result_.job = policy.request.job;
        const Vault vault(request_.secrets, host_.environment);
        RunInputs inputs{result_.run_id,
                         read_code(request_, host_),
                         {result_file_.path},
                         vault.placeholders(),
                         vault.certificates_for_sandbox()};
        log_.step("policy made");

        // From here on a signal is the command's, and cannot keep the summary from being finished.
        const SignalWatcher signals;
        open_summary();
        OutputFile output_file;
        if (reporting_.output_file) {
            output_file = open_output_file(*reporting_.output_file, "--output-file", request_, host_);
            inputs.output_files.push_back(output_file.path);
        }
        if (request_.kept_home) {
            make_folders(kept_home_folder(policy, host_), 0700);
        }
        auto [plan, mounts] = plan_with_mounts(policy, host_, inputs);
        if (make_exposed_own_folders(plan, host_)) {
            std::tie(plan, mounts) = plan_with_mounts(policy, host_, inputs);
        }
        log_.step("plan made");
        result_.command = plan.command;
        if (plan.obstacle) {
            result_.ending = *plan.obstacle;
            result_.denials.assign(plan.obstacle_denial.has_value() ? 1 : 0,
                                   plan.obstacle_denial.value_or(Denial()));
            return;
        }

        const std::string out_folder =
            request_.out_folder ? prepare_out_folder(*request_.out_folder, plan, request_, host_) : "";
        for (const std::string& notice : plan.notices) {
            log_.warning(notice);
        }
        log_.info(fmt::format("run {}: {} risk, ring {}", result_.run_id, word_for(standing.profile.level),
                              number_of(policy.ring())));
        records_output_ = plan.record_output;
        launch(plan, std::move(mounts),
               {log_, signals, vault, {reporting_.capture_output, output_file.file.get()}, out_folder},
               result_);
        remark_on_workspace(policy, plan);
    }

    void open_summary() {
        summary_was_tried_ = true;
        result_.log_file = summary_.emplace(prepare_log_folder(request_, host_), result_).path();
    }

    void remark_on_workspace(const Policy& policy, const Plan& plan) const {
        const WorkspaceMode mode =
            plan.places.workspace.empty() ? WorkspaceMode::none : policy.rules().workspace.value;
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
        if (!ending.message.empty()) {
            const bool never_ran =
                ending.outcome == Outcome::refused || ending.outcome == Outcome::setup_failed;
            never_ran ? log_.error(ending.message) : log_.warning(ending.message);
        }
        attempt([&] {
            // A request that the policy refuses is a run too. One that is malformed is not.
            if (!summary_was_tried_ && ending.outcome == Outcome::refused && ending.reason != "bad_input") {
                result_.level = result_.level.value_or(request_.level.value_or(RiskLevel::medium));
                open_summary();
            }
            if (summary_) {
                summary_->finish(result_, records_output_);
            }
        });
        attempt([&] {
            if (result_file_.file) {
                check(write_all(result_file_.file.get(), result_json(result_, reporting_.capture_output))
                          ? 0
                          : -1,
                      "write --result");
            }
        });
        log_.step("records written");
    }

    /// A run whose record is lost must not look like a success.
    void attempt(const std::function<void()>& write_record) {
        try {
            write_record();
        } catch (const Error& error) {
            log_.error(error.what());
            result_.ending.exit_code =
                result_.ending.exit_code == 0 ? exit_status::not_run : result_.ending.exit_code;
        }
    }

    const Request& request_;
    const Reporting& reporting_;
    const Log& log_;
    Host host_;
    Result result_;
    OutputFile result_file_;
    std::optional<SummaryFile> summary_;
    bool summary_was_tried_ = false;
    bool records_output_ = false;
};

} // namespace

Result run_request(const Request& request, const Reporting& reporting, const Log& log,
                   const std::optional<Error>& complaint) {
    return Run(request, reporting, log).carry_out(complaint);
}

Preview preview_request(const Request& request, const Reporting& reporting) {
    const Host host = inspect_host(reporting.log_folder);
    Policy policy = make_policy(request, find_standing(request, host.profile_search));
    const Vault vault(request.secrets, host.environment);
    Plan plan =
        plan_with_mounts(policy, host, {"ID", read_code(request, host), {}, vault.placeholders()}).first;
    std::vector<LayerState> layers = layers_of(plan, probe_cgroup());
    require_layers(plan, layers);
    return {std::move(policy), std::move(plan), std::move(layers)};
}

Result trial_run(const Request& request) {
    Result result;
    try {
        result.run_id = random_id();
        Host host = inspect_host();
        host.profile_search.folders.clear();
        const Policy policy = make_policy(request, find_standing(request, host.profile_search));
        const SignalWatcher signals;
        const Log quiet(LogLevel::error);
        auto [plan, mounts] = plan_with_mounts(policy, host, {result.run_id, "", {}});
        if (plan.obstacle) {
            result.ending = *plan.obstacle;
        } else {
            launch(plan, std::move(mounts), {quiet, signals, Vault({}, {}), {.capture = true}}, result);
        }
    } catch (const Error& error) {
        result.ending = ending_for(error);
    }
    return result;
}

} // namespace agtsbx
