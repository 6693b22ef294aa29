#include "policy/rules/ceiling.h"

#include "base/error.h"

namespace agtsbx {

void narrow_standing(Standing& standing, const Request& request, const ProfileSearch& search) {
    const Narrowing wanted = request.narrowing.value_or(Narrowing());
    const RiskLevel level = wanted.level.value_or(standing.profile.level);
    if (level < standing.profile.level) {
        throw BeyondCeiling("risk_level {} is refused: this agent gets no more than {}", word_for(level),
                            word_for(standing.profile.level));
    }
    if (level > standing.profile.level || wanted.ring > standing.ring.value) {
        standing.ceilings.push_back({standing.profile, standing.ring});
    }
    if (level > standing.profile.level) {
        if (request.profile && standing.profile_origin == request.profile->origin) {
            throw BeyondCeiling("risk_level {} is refused: the operator has chosen the profile",
                                word_for(level));
        }
        standing.profile = load_profile(word_for(level), search);
        standing.profile_origin = "the request";
        standing.ring =
            standing.profile.ring.value > standing.ring.value ? standing.profile.ring : standing.ring;
    }
    if (wanted.ring && *wanted.ring < standing.ring.value) {
        throw BeyondCeiling("ring {} is refused: this run gets no more than ring {}", number_of(*wanted.ring),
                            number_of(standing.ring.value));
    }
    if (wanted.ring > standing.ring.value) {
        standing.ring = {*wanted.ring, "the request"};
    }
}

void trim_options(Request& request, Ring ring) {
    if (!request.narrowing) {
        return;
    }
    if (request.network == NetworkMode::host && ring != Ring::privileged) {
        request.network.reset();
    }
    if (ring == Ring::confined || request.narrowing->network == NetworkMode::none) {
        request.network = NetworkMode::none;
        request.network_rules.clear();
        request.host_ports.clear();
        request.published_ports.clear();
        request.secrets.clear();
    }
    if (ring == Ring::confined) {
        request.workspace_mode = WorkspaceMode::none;
        request.stage.reset();
        request.session.reset();
        request.workdir.reset();
        request.kept_home.reset();
        request.devices.clear();
        std::erase_if(request.paths, [](const NamedPath& path) { return path.writable; });
    }
}

void narrow_policy(Policy& policy) {
    const Narrowing wanted = policy.request.narrowing.value_or(Narrowing());
    Profile& profile = policy.standing.profile;
    for (const auto& [kind, value] : wanted.limits) {
        Sourced<Limit>& limit = profile.limits.*kind->member;
        if (stricter(limit.value, value) != value) {
            throw BeyondCeiling("a limit on {} of {} is refused: the most is {}", kind->title,
                                format_limit(*kind, value), format_limit(*kind, limit.value));
        }
        limit = {value, "the request"};
    }
    if (wanted.network && wanted.network != profile.network.value) {
        throw BeyondCeiling("network {} is refused: a request can only turn the network off",
                            word_for(*wanted.network));
    }
    if (wanted.workspace_mode > profile.workspace.value) {
        throw BeyondCeiling("workspace_mode {} is refused: the most is {}", word_for(*wanted.workspace_mode),
                            word_for(profile.workspace.value));
    }
    if (wanted.workspace_mode && wanted.workspace_mode != profile.workspace.value) {
        if (policy.request.is_staged() && wanted.workspace_mode != WorkspaceMode::read_only) {
            throw BeyondCeiling("workspace_mode {} is refused: the operator stages the writes",
                                word_for(*wanted.workspace_mode));
        }
        policy.narrow_workspace({*wanted.workspace_mode, "the request"});
    }
}

} // namespace agtsbx
