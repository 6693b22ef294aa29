#include "run/dry_run.h"

#include "base/random.h"
#include "govern/admission/quotas.h"
#include "govern/trust/agents.h"
#include "run/host_file_check.h"
#include "run/preparation.h"
#include "sandbox/supervisor/launch.h"
#include "sandbox/supervisor/layers.h"
#include "workspace/staged_run.h"

namespace agtsbx {
namespace {

/// Takes nothing and makes nothing. With `checks_files`, it throws where a run could not write.
class DryResources final : public Resources {
public:
    DryResources(const Prepared& prepared, bool checks_files)
        : prepared_(prepared), checks_files_(checks_files), files_(prepared.request, prepared.host) {}

    std::string open_result_file(const std::string& path) override {
        return files_.output_file(path, "--result");
    }
    const SignalWatcher* take_signals() override { return nullptr; }

    std::optional<Agent> look_up_agent() override {
        const Host& host = prepared_.host;
        const std::optional<std::string>& id = prepared_.request.agent_id;
        if (!id) {
            return std::nullopt;
        }
        check_state_folder();
        if (const std::string folder = state_folder(host); !database_ && Database::exists_in(folder)) {
            database_.emplace(folder, Milliseconds(host.config.lock_timeout_ms));
        }
        return database_ ? read_agent(*database_, host.config.trust, *id)
                         : Agent{*id, host.config.trust.initial};
    }

    Staging enter_stage() override {
        check_state_folder();
        return peek_lease(prepared_.request, prepared_.host, look_up_agent()).staging;
    }

    void leave_stage() override {}

    void open_records() override {
        if (checks_files_) {
            files_.log_folder();
        }
    }

    std::string open_output_copy(const std::string& path) override {
        return files_.output_file(path, "--output-file");
    }

    void make_kept_home(const std::string& /*folder*/) override { check_state_folder(); }
    bool make_exposed_own_folders() override { return false; }

    /// A quarantine or a quota that would refuse the run now.
    [[nodiscard]] std::optional<Ending> admission_obstacle() {
        try {
            if (const std::optional<Agent> agent = look_up_agent(); agent && database_) {
                refuse_if_quarantined(*agent);
                check_quotas(*database_, prepared_.host.config.caps, prepared_.agent_trust);
            }
        } catch (const Refusal& refusal) {
            return ending_for(refusal);
        }
        return std::nullopt;
    }

    /// What a run takes between its preparation and its start.
    void check_later_needs() {
        if (!prepared_.policy.approval_rule.empty()) {
            check_state_folder();
        }
        if (prepared_.request.out_folder) {
            files_.out_folder(*prepared_.request.out_folder, prepared_.plan);
        }
        if (prepared_.inputs.staging) {
            check_room_in_stage(*prepared_.inputs.staging, prepared_.plan.limits.stage_bytes);
        }
    }

private:
    void check_state_folder() {
        if (checks_files_) {
            files_.state_folder();
        }
    }

    const Prepared& prepared_;
    bool checks_files_;
    HostFileCheck files_;
    std::optional<Database> database_;
};

Preview prepare_only(Prepared& prepared, DryResources& resources, const Reporting& reporting) {
    Result unrecorded;
    unrecorded.run_id = "ID";
    Preparation(prepared, resources, reporting, Log(), unrecorded).prepare();
    Preview preview = prepared.preview();
    require_layers(preview.plan, preview.layers);
    if (std::optional<Ending> obstacle = resources.admission_obstacle()) {
        preview.plan.obstacle = std::move(obstacle);
    }
    return preview;
}

} // namespace

Preview preview_request(Request request, const Reporting& reporting, PlanSources* sources) {
    Prepared prepared{std::move(request)};
    DryResources resources(prepared, false);
    Preview preview = prepare_only(prepared, resources, {reporting.log_folder, {}, {}});
    if (sources != nullptr) {
        *sources = prepared.sources();
    }
    return preview;
}

Preview dry_run(const Request& request, const Reporting& reporting) {
    Prepared prepared{request};
    DryResources resources(prepared, true);
    Preview preview = prepare_only(prepared, resources, reporting);
    if (!preview.plan.obstacle) { // The run would stop at that first.
        resources.check_later_needs();
    }
    return preview;
}

Strings protected_paths_in(const std::string& workspace, const Host& host) {
    Request request;
    request.job.arguments = {"/bin/true"};
    request.ring = Ring::privileged;
    request.workspace = workspace;
    request.workspace_mode = WorkspaceMode::read_write;
    return make_plan(make_policy(request, find_agent_trust(request, {})), host, {}).protected_paths;
}

Result trial_run(const Request& request) {
    Result result;
    try {
        result.run_id = random_id();
        Host host = inspect_host();
        host.profile_search.folders.clear();
        const Policy policy = make_policy(request, find_agent_trust(request, host.profile_search));
        const SignalWatcher signals;
        const Log quiet(LogLevel::error);
        auto [plan, mounts] = plan_with_mounts(policy, host, {result.run_id, "", {}});
        if (plan.obstacle) {
            result.ending = *plan.obstacle;
        } else {
            launch(plan, std::move(mounts), {{quiet, signals, SecretStore({}, {})}, {.capture = true}},
                   result);
        }
    } catch (const std::exception& error) {
        result.ending = ending_for(error);
    }
    return result;
}

} // namespace agtsbx
