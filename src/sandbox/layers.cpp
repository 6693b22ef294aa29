#include "sandbox/layers.h"

namespace agtsbx {
namespace {

LayerState host_user_state(const Identity& identity) {
    if (identity.outside.uid == 0) {
        return {Layer::non_root, false,
                "the command is the host's root, without capabilities; what only root may read in /etc and "
                "/proc is covered"};
    }
    const char* how = !identity.switched  ? "the caller"
                      : identity.idmapped ? "nobody else's"
                                          : "no idmap is possible";
    return {Layer::non_root, true, fmt::format("host user {} ({})", identity.outside.uid, how)};
}

} // namespace

std::vector<LayerState> layers_of(const Plan& plan, const CgroupAbilities& cgroup) {
    const bool native = plan.backend == Backend::native;
    return {
        {Layer::namespaces, native,
         native ? fmt::format("user, mount, PID, {}IPC, UTS and cgroup",
                              plan.network.mode == NetworkMode::host ? "" : "network, ")
                : "--backend landlock uses none"},
        {Layer::seccomp, true, fmt::format("the {} allowlist", plan.filter.debugging ? "default" : "strict")},
        {Layer::capabilities, true,
         native ? "all five sets are empty" : "none is held, and none can be gained"},
        {Layer::no_new_privileges, true, "setuid programs gain nothing"},
        {Layer::landlock, plan.landlock_abi > 0, plan.landlock_note},
        {Layer::cgroup, cgroup.all(),
         cgroup.note + (cgroup.all() ? "" : "; the supervisor holds the limits by sampling")},
        {Layer::apparmor, false, "this version enters no AppArmor profile"},
        host_user_state(plan.identity),
    };
}

void require_layers(const Plan& plan, const std::vector<LayerState>& layers) {
    for (const LayerState& state : layers) {
        if (!state.enforced && contains(plan.required_layers, state.layer)) {
            throw Refusal("missing_layer", "--require {}: it is unavailable: {}; see agtsbx doctor",
                          word_for(state.layer), state.note);
        }
    }
}

} // namespace agtsbx
