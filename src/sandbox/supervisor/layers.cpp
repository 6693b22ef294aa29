#include "sandbox/supervisor/layers.h"

#include "base/paths.h"

namespace agtsbx {
namespace {

LayerState host_user_state(const Plan& plan) {
    const Identity& identity = plan.identity;
    if (identity.outside.uid == 0) {
        return {Layer::non_root, false,
                "the command is the host's root, without capabilities; what only root may read in /etc and "
                "/proc is covered"};
    }
    const char* how = plan.backend.has_image ? "unless the engine maps it"
                      : !identity.switched   ? "the caller"
                      : identity.idmapped    ? "nobody else's"
                                             : "no idmap is possible";
    return {Layer::non_root, true, fmt::format("host user {} ({})", identity.outside.uid, how)};
}

std::string namespaces_note(const Plan& plan) {
    const std::string own = fmt::format("user, mount, PID, {}IPC, UTS and cgroup",
                                        plan.network.mode == NetworkMode::host ? "" : "network, ");
    const std::string engine =
        plan.engine.is_gvisor ? "gVisor's kernel" : name_of(plan.engine.program) + "'s";
    return plan.backend.is_native()       ? own
           : !plan.backend.has_namespaces ? "--backend landlock uses none"
           : plan.backend.has_image       ? engine
                                          : fmt::format("{}, inside agtsbx's own {}", engine, own);
}

} // namespace

std::vector<LayerState> layers_of(const Plan& plan, const CgroupAbilities& cgroup) {
    const bool has_namespaces = plan.backend.has_namespaces;
    const std::string& file = plan.custom_filter.file;
    return {
        {Layer::namespaces, has_namespaces, namespaces_note(plan)},
        {Layer::seccomp, true,
         file.empty() ? fmt::format("the {} allowlist", plan.filter.debugging ? "default" : "strict")
                      : file + ", and the fixed guards"},
        {Layer::capabilities, true,
         has_namespaces ? "all five sets are empty" : "none is held, and none can be gained"},
        {Layer::no_new_privileges, true, "setuid programs gain nothing"},
        {Layer::landlock, plan.landlock_abi > 0, plan.landlock_note},
        {Layer::cgroup, cgroup.all(),
         cgroup.note + (cgroup.all() ? "" : "; the supervisor holds the limits by sampling")},
        {Layer::apparmor, plan.enters_apparmor, plan.apparmor_note},
        host_user_state(plan),
    };
}

void require_layers(const Plan& plan, const std::vector<LayerState>& layers) {
    for (const LayerState& state : layers) {
        if (!state.enforced && contains(plan.required_layers, state.layer)) {
            throw Refusal(Reason::missing_layer, "--require {}: it is unavailable: {}; see agtsbx doctor",
                          word_for(state.layer), state.note);
        }
    }
}

} // namespace agtsbx
