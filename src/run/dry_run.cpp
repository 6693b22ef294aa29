#include "run/dry_run.h"

#include "base/random.h"
#include "govern/admission/quotas.h"
#include "govern/trust/agents.h"
#include "run/host_file_check.h"
#include "run/planning_guard.h"
#include "run/preparation.h"
#include "sandbox/supervisor/launch.h"
#include "sandbox/supervisor/layers.h"
#include "workspace/staged_run.h"

namespace agtsbx {
namespace {

Preview preview_on(Host host, Request request, const Strings& output_files, PlanSources* sources) {
    load_config(host, request.config_file);
    std::optional<Database> database;
    std::optional<Agent> agent;
    if (const std::string folder = request.agent_id ? state_folder(host) : "";
        request.agent_id && Database::exists_in(folder)) {
        agent = read_agent(database.emplace(folder, Milliseconds(host.config.lock_timeout_ms)),
                           host.config.trust, *request.agent_id);
    }
    std::optional<Staging> staging;
    if (request.is_staged()) {
        const auto newcomer = request.agent_id
                                  ? std::optional(Agent{*request.agent_id, host.config.trust.initial})
                                  : std::nullopt;
        staging = peek_lease(request, host, agent ? agent : newcomer).staging;
        request.workspace = staging->workspace;
    }
    const std::string code = read_code(request, host, staging);
    const AgentTrust agent_trust =
        agent_trust_on(host, request, agent, scan_if_code(request, code, host.config));
    Policy policy = make_policy(request, agent_trust, host.config);
    const SecretStore secret_store(request.secrets, host.environment);
    const RunInputs inputs{"ID", code, output_files, secret_store.placeholders(), "", staging};
    Plan plan = [&] {
        const PlanningGuard guard(nullptr, policy.rules().limits.timeout_ms);
        return plan_with_mounts(policy, host, inputs).first;
    }();
    if (sources != nullptr) {
        *sources = {request, agent_trust, host_for(plan, host), inputs};
    }
    std::vector<LayerState> layers = layers_of(plan, probe_cgroup(plan.backend));
    require_layers(plan, layers);
    try {
        if (agent && database) {
            refuse_if_quarantined(*agent);
            check_quotas(*database, host.config.caps, agent_trust);
        }
    } catch (const Refusal& refusal) {
        plan.obstacle = ending_for(refusal);
    }
    return {std::move(policy), std::move(plan), std::move(layers)};
}

} // namespace

Preview preview_request(Request request, const Reporting& reporting, PlanSources* sources) {
    return preview_on(inspect_host(reporting.log_folder), std::move(request), {}, sources);
}

Preview dry_run(const Request& request, const Reporting& reporting) {
    const Host host = inspect_host(reporting.log_folder);
    HostFileCheck files(request, host);
    Strings output_files;
    if (reporting.result_file) {
        output_files.push_back(files.output_file(*reporting.result_file, "--result"));
    }
    if (request.agent_id || request.is_staged() || request.kept_home) {
        files.state_folder();
    }
    files.log_folder();
    if (reporting.output_file) {
        output_files.push_back(files.output_file(*reporting.output_file, "--output-file"));
    }
    PlanSources sources;
    Preview preview = preview_on(host, request, output_files, &sources);
    if (preview.plan.obstacle) {
        return preview; // The run would stop at that first.
    }
    if (!preview.policy.approval_rule.empty()) {
        files.state_folder();
    }
    if (request.out_folder) {
        files.out_folder(*request.out_folder, preview.plan);
    }
    if (sources.inputs.staging) {
        check_room_in_stage(*sources.inputs.staging, preview.plan.limits.stage_bytes);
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
            launch(plan, std::move(mounts), {quiet, signals, SecretStore({}, {}), {}, {.capture = true}},
                   result);
        }
    } catch (const std::exception& error) {
        result.ending = ending_for(error);
    }
    return result;
}

} // namespace agtsbx
