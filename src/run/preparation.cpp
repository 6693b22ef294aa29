#include "run/preparation.h"

#include "base/units.h"
#include "plan/named_paths.h"
#include "run/planning_guard.h"
#include "sandbox/supervisor/layers.h"

#include <tuple>

namespace agtsbx {
namespace {

/// The content of --code, as a stage has it if there is one; empty without it.
std::string read_code(const Request& request, const Host& host, const std::optional<Staging>& staging) {
    constexpr std::size_t largest_code = 16 * mib;
    const std::optional<std::string> file =
        request.live_name ? std::nullopt : completed(request.job).code_file;
    if (!file) {
        return "";
    }
    if (request.job.code) {
        return *request.job.code;
    }
    if (*file != "-") {
        const std::string path = resolve_named(*file, "--code", PathUse::run, request, host).path;
        const auto content = staging ? staged_content(staging->layers(), staging->workspace, path) : path;
        if (!content || (content != path && read_link(*content))) {
            throw InputError("cannot read --code {}: in {} it is missing, or a link", *file,
                             staging.value_or(Staging()).title);
        }
        return read_named_file(content == path ? *file : *content, "--code", largest_code);
    }
    std::string code = read_up_to(STDIN_FILENO, largest_code + 1);
    if (code.size() > largest_code) {
        throw InputError("--code from standard input is too large: the limit is {} MiB", largest_code / mib);
    }
    return code;
}

} // namespace

Preview Prepared::preview() const {
    return {policy, plan, layers_of(plan, probe_cgroup(plan.backend))};
}

PlanSources Prepared::sources() const {
    PlanSources sources{request, agent_trust, host, inputs};
    sources.host.can_idmap = plan.identity.idmapped || !plan.identity.switched;
    return sources;
}

void Preparation::prepare(const std::optional<Error>& complaint) {
    const Request& request = prepared_.request;
    look_at_host();
    if (complaint) {
        throw Error(*complaint);
    }
    // Standard input is read while Ctrl-C still ends agtsbx, and a file once its stage is this run's.
    const bool reads_first = !request.is_staged() || request.job.code_file == "-";
    if (reads_first) {
        take_code();
    }
    signals_ = resources_.take_signals();
    if (request.is_staged()) {
        enter_stage();
    }
    if (!reads_first) {
        const PlanningGuard guard(signals_, timeout_option(request));
        take_code();
    }
    decide_policy();
    take_secrets();
    resources_.open_records();
    if (reporting_.output_file) {
        prepared_.inputs.output_files.push_back(resources_.open_output_copy(*reporting_.output_file));
    }
    decide_plan();
}

void Preparation::renew() {
    decide_policy();
    decide_plan();
}

void Preparation::look_at_host() {
    prepared_.host = inspect_host(reporting_.log_folder);
    prepared_.inputs.run_id = result_.run_id;
    result_.trace_id = trace_id_from(prepared_.host.environment);
    // First of all, so that every later refusal can be written there.
    if (reporting_.result_file) {
        prepared_.inputs.output_files.push_back(resources_.open_result_file(*reporting_.result_file));
    }
    load_config(prepared_.host, prepared_.request.config_file);
    log_.step("host inspected");
}

void Preparation::take_code() {
    RunInputs& inputs = prepared_.inputs;
    inputs.code = read_code(prepared_.request, prepared_.host, inputs.staging);
    if (prepared_.request.job.code_file) {
        result_.scan = scan_code(inputs.code, prepared_.host.config.scan);
    }
}

void Preparation::enter_stage() {
    decide_policy(); // A request that is refused anyway does not wait for the stage.
    if (prepared_.policy.request.is_staged()) {
        prepared_.request.workspace = prepared_.inputs.staging.emplace(resources_.enter_stage()).workspace;
    }
}

void Preparation::decide_policy() {
    const Request& request = prepared_.request;
    const std::optional<Agent> agent = resources_.look_up_agent();
    const PlanningGuard guard(signals_, timeout_option(request));
    const AgentTrust& trust = prepared_.agent_trust =
        agent_trust_on(prepared_.host, request, agent, result_.scan);
    // For the records, if the rest is refused.
    prepared_.policy.agent_trust = trust;
    result_.level = trust.profile.level;
    result_.ring = trust.ring.value;
    result_.score = trust.score;
    if (request.action) {
        result_.action = find_action(*request.action, prepared_.host.config.actions);
    }
    prepared_.policy = make_policy(request, trust, prepared_.host.config);
    result_.job = prepared_.policy.request.job;
    drop_stage_if_ring_forbids();
    log_.step("policy made");
}

/// Ring 3 takes a server's stage away. If the agent's ring widened while this run waits, the run would write
/// to the real workspace, so it stays at ring 3.
void Preparation::drop_stage_if_ring_forbids() {
    Request& request = prepared_.request;
    if (request.narrowing && request.is_staged() && !prepared_.policy.request.is_staged()) {
        request.narrowing->ring = Ring::confined;
        result_.stage = result_.session = std::nullopt;
        prepared_.inputs.staging.reset();
        resources_.leave_stage();
    }
}

void Preparation::take_secrets() {
    prepared_.secret_store =
        std::make_unique<SecretStore>(prepared_.policy.request.secrets, prepared_.host.environment);
    prepared_.inputs.placeholders = prepared_.secret_store->placeholders();
    prepared_.inputs.certificates = prepared_.secret_store->certificates_for_sandbox();
}

void Preparation::decide_plan() {
    if (!prepared_.needs_sandbox) {
        prepared_.plan.command = prepared_.request.job.arguments;
        return;
    }
    const Policy& policy = prepared_.policy;
    const PlanningGuard guard(signals_, policy.rules().limits.timeout_ms);
    const auto plan = [&] {
        std::tie(prepared_.plan, prepared_.mounts) =
            plan_with_mounts(policy, prepared_.host, prepared_.inputs);
    };
    if (policy.request.kept_home) {
        resources_.make_kept_home(kept_home_folder(policy, prepared_.host));
    }
    plan();
    if (resources_.make_exposed_own_folders()) {
        plan();
    }
    result_.command = prepared_.plan.command;
    log_.step("plan made");
}

AgentTrust agent_trust_on(const Host& host, const Request& request, const std::optional<Agent>& agent,
                          const CodeScan& scan) {
    AgentTrust agent_trust = find_agent_trust(request, host.profile_search, host.config.trust, agent, scan);
    if (!agent_trust.ceilings.empty()) {
        agent_trust.caller = {host.current_folder, host.home, workspace_folder(request, host)};
    }
    return agent_trust;
}

std::pair<Plan, OwnedMounts> plan_with_mounts(const Policy& policy, Host host, const RunInputs& inputs) {
    Plan plan = make_plan(policy, host, inputs);
    if (std::optional<OwnedMounts> mounts = make_owned_mounts(plan)) {
        return {std::move(plan), std::move(*mounts)};
    }
    host.can_idmap = false;
    return {make_plan(policy, host, inputs), OwnedMounts()};
}

} // namespace agtsbx
