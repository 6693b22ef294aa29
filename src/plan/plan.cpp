#include "plan/plan.h"

#include "plan/draft.h"

namespace agtsbx {
namespace {

void plan_limits(Draft& draft) {
    Plan& plan = draft.plan;
    plan.limits = draft.rules().limits;
    plan.on_limit = draft.rules().on_limit.value;
    constexpr std::array<unsigned, 3> weights_by_ring = {500, 250, 100};
    plan.io_weight = weights_by_ring.at(number_of(draft.policy.ring()) - 1);
    Sourced<Limit>& open_files = plan.limits.open_files;
    if (stricter(open_files.value, draft.host.most_open_files) != open_files.value) {
        open_files = {draft.host.most_open_files, "the caller's hard limit"};
    }
    if (const Limit share = plan.limits.cpu_thousandths.value) {
        const std::uint64_t whole_cpus = (*share + 999) / 1000;
        plan.cpus = whole_cpus < draft.host.cpus ? static_cast<unsigned>(whole_cpus) : 0;
    }
}

/// A gateway sees connections by itself. Without namespaces there is no socket to connect.
void plan_monitors(Draft& draft) {
    Plan& plan = draft.plan;
    plan.monitoring = draft.rules().monitoring;
    if (plan.monitoring.files && !plan.backend.is_native()) {
        plan.monitoring.files = false;
        plan.not_held.emplace_back("monitoring.file_access_monitoring, which takes the native back end");
    }
    const bool wanted = plan.monitoring.watches_connections();
    plan.filter.connections = wanted && draft.has_namespaces() && plan.network.mode == NetworkMode::none;
    if (wanted && !draft.has_namespaces()) {
        plan.not_held.emplace_back(
            "the watch on network attempts: sockets are refused before an address is given");
    } else if (wanted && plan.network.mode == NetworkMode::host) {
        plan.notices.emplace_back(
            "with --network host nothing is refused, so the network monitors see nothing");
    }
}

/// The command starts where the caller is. If nothing of the host's is there, an empty folder is.
void plan_start_folder(Draft& draft) {
    View& view = draft.plan.view;
    std::string& start = draft.plan.places.start;
    if (!draft.has_namespaces() || view.has(start)) {
        return;
    }
    const auto* provider = view.provider_of(start);
    // Nothing can be made in an image.
    const Node::Kind kind = provider != nullptr ? provider->second.kind
                            : draft.has_image() ? Node::Kind::host
                                                : Node::Kind::temporary;
    if (kind == Node::Kind::temporary || kind == Node::Kind::veil) {
        view.put(start, {.kind = Node::Kind::folder, .why = "the first folder"});
    } else {
        start = "/";
        draft.plan.environment["PWD"] = start;
    }
}

} // namespace

Plan make_plan(const Policy& policy, const Host& host, const RunInputs& inputs) {
    const LinkMemory link_memory;
    Draft draft{policy, host, inputs};
    Plan& plan = draft.plan;
    plan.backend = policy.request.backend;
    plan.is_live = policy.request.live_name.has_value();
    refuse_what_the_backend_lacks(draft);
    plan.required_layers = policy.request.required_layers;
    plan.record_output = policy.rules().record_output;
    plan.notices = policy.notices;

    plan_limits(draft);
    plan_places(draft);
    if (!draft.has_image()) {
        plan_system(draft);
    }
    plan_host_paths(draft);
    plan_job_files(draft);
    plan_network(draft);
    plan_monitors(draft);
    plan_git(draft);
    plan_git_guards(draft);
    plan_toolchains(draft);
    plan_environment(draft);
    plan_steps(draft);
    plan_jobs_folder(draft);
    plan_var_tmp(draft);
    // From here on the view only loses things, so that no later mount can undo a cover.
    plan_denylist(draft);
    plan_covers(draft);
    plan_unseen_worktrees(draft);
    plan_engine(draft);
    plan_layers(draft);
    plan_identity(draft);
    plan_start_folder(draft);
    plan_grants(draft);
    plan.view.finish();
    return std::move(plan);
}

} // namespace agtsbx
