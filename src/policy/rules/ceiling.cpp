#include "policy/rules/ceiling.h"

#include "base/error.h"
#include "policy/options/table.h"
#include "policy/rules/row_rules.h"

namespace agtsbx {

void narrow_agent_trust(AgentTrust& agent_trust, const Request& request, const ProfileSearch& search) {
    const Narrowing wanted = request.narrowing.value_or(Narrowing());
    const RiskLevel level = wanted.level.value_or(agent_trust.profile.level);
    if (level < agent_trust.profile.level) {
        throw BeyondCeiling("risk_level {} is refused: this agent gets no more than {}", word_for(level),
                            word_for(agent_trust.profile.level));
    }
    if (level > agent_trust.profile.level || wanted.ring > agent_trust.ring.value) {
        agent_trust.ceilings.push_back({agent_trust.profile, agent_trust.ring});
    }
    if (level > agent_trust.profile.level) {
        if (request.profile && agent_trust.profile_origin == request.profile->origin) {
            throw BeyondCeiling("risk_level {} is refused: the operator has chosen the profile",
                                word_for(level));
        }
        agent_trust.profile = load_profile(word_for(level), search);
        agent_trust.profile_origin = "the request";
        agent_trust.ring = agent_trust.profile.ring.value > agent_trust.ring.value ? agent_trust.profile.ring
                                                                                   : agent_trust.ring;
    }
    if (wanted.ring && *wanted.ring < agent_trust.ring.value) {
        throw BeyondCeiling("ring {} is refused: this run gets no more than ring {}", number_of(*wanted.ring),
                            number_of(agent_trust.ring.value));
    }
    if (wanted.ring > agent_trust.ring.value) {
        agent_trust.ring = {*wanted.ring, "the request"};
    }
}

void trim_options(Request& request, Ring ring) {
    if (!request.narrowing) {
        return;
    }
    for (const OptionRow& row : option_table()) {
        drop_beyond_ring(row, request, ring);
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
        std::erase_if(request.paths, [](const NamedPath& path) { return path.writable; });
    }
}

void narrow_policy(Policy& policy) {
    const Narrowing wanted = policy.request.narrowing.value_or(Narrowing());
    Profile& profile = policy.agent_trust.profile;
    for (const auto& [kind, value] : wanted.limits) {
        Sourced<Limit>& limit = profile.limits.*kind->member;
        if (stricter(limit.value, value) != value) {
            throw BeyondCeiling("a limit on {} of {} is refused: the most is {}", kind->title,
                                format_limit(*kind, value), format_limit(*kind, limit.value));
        }
        limit = {value, "the request"};
    }
    for (const OptionRow& row : option_table()) {
        narrow_rule(row, profile, wanted);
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
