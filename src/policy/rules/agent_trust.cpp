#include "policy/rules/agent_trust.h"

#include "policy/rules/ceiling.h"

namespace agtsbx {
namespace {

/// Nothing if the score is to pick the level.
std::optional<Sourced<std::string>> named_profile(const Request& request, const AgentTrust& agent_trust) {
    const bool named_by_option = request.profile && request.profile->origin == "--profile";
    if (request.level_from_score && named_by_option) {
        throw InputError("--profile and --risk-level auto each pick the profile; give one");
    }
    if (request.profile && (named_by_option || !(request.level || request.level_from_score))) {
        return *request.profile;
    }
    if (request.level) {
        return Sourced<std::string>{word_for(*request.level), "--risk-level"};
    }
    return agent_trust.score ? std::nullopt : std::optional(Sourced<std::string>{"medium", "the default"});
}

/// A lower score must not be a way round the operator's profile for a higher one. The operator's own
/// profile for the lower score is taken at its word, but not if the code, which the agent writes, led to it.
void choose_profile_by_score(AgentTrust& agent_trust, Score score, const ProfileSearch& search,
                             const Thresholds& thresholds) {
    const Score lowered{std::max(0, score.thousandths - agent_trust.scan.penalty.thousandths)};
    const RiskLevel earned = level_for(score, thresholds);
    const RiskLevel level = level_for(lowered, thresholds);
    agent_trust.profile = load_profile(word_for(level), search);
    agent_trust.profile_origin =
        lowered == score
            ? "the trust score"
            : "the trust score, less " + text_of(agent_trust.scan.penalty) + " for the code scan";
    for (const RiskLevel wider : {RiskLevel::low, RiskLevel::medium}) {
        if (wider < earned && is_replaced_profile(word_for(wider), search) &&
            !is_replaced_profile(word_for(earned), search)) {
            agent_trust.ceilings.push_back({load_profile(word_for(wider), search), {}});
        }
    }
    if (level != earned) {
        agent_trust.ceilings.push_back({load_profile(word_for(earned), search), {}});
    }
}

void choose_ring(AgentTrust& agent_trust, const Request& request, const TrustRules& rules, const Agent& known,
                 bool uses_stored) {
    agent_trust.ring = agent_trust.profile.ring;
    if (request.ring) {
        agent_trust.ring = {*request.ring, "--ring"};
        return;
    }
    if (agent_trust.score) {
        agent_trust.ring = {
            ring_for(*agent_trust.score, uses_stored ? known.consensus : request.consensus, rules.thresholds),
            "the trust score " + text_of(*agent_trust.score)};
    }
    if (known.elevation && known.elevation->ring < agent_trust.ring.value) {
        agent_trust.elevation = known.elevation;
        agent_trust.ring = {known.elevation->ring, "an elevation until " + iso_time(known.elevation->until)};
    }
    if (uses_stored && request.agent_id && agent_trust.ring.value == Ring::confined) {
        agent_trust.way_up = fmt::format("an operator raises the agent with `agtsbx trust set {} {}`",
                                         known.id, text_of(rules.thresholds.ring_2));
    }
}

} // namespace

AgentTrust find_agent_trust(const Request& request, const ProfileSearch& search, const TrustRules& rules,
                            const std::optional<Agent>& agent, const CodeScan& scan) {
    if (request.consensus && !request.score) {
        throw InputError("--consensus needs --trust-score");
    }
    AgentTrust agent_trust;
    agent_trust.agent_id = request.agent_id.value_or(std::string(anonymous_agent));
    agent_trust.scan = scan;
    const Agent known = agent.value_or(Agent{agent_trust.agent_id, rules.initial});
    const bool uses_stored =
        !request.score &&
        (request.level_from_score ||
         (request.agent_id && (request.ring_from_agent || (!request.level && !request.profile))));
    agent_trust.score = uses_stored ? known.score : request.score;

    if (const std::optional<Sourced<std::string>> named = named_profile(request, agent_trust)) {
        agent_trust.profile = load_profile(named->value, search);
        agent_trust.profile_origin = named->origin;
    } else {
        choose_profile_by_score(agent_trust, agent_trust.score.value_or(Score()), search, rules.thresholds);
    }
    if (request.level && *request.level != agent_trust.profile.level) {
        throw InputError("--risk-level {} disagrees with the profile {}, which is {} risk",
                         word_for(*request.level), agent_trust.profile.files.back(),
                         word_for(agent_trust.profile.level));
    }

    choose_ring(agent_trust, request, rules, known, uses_stored);
    for (Ceiling& ceiling : agent_trust.ceilings) {
        ceiling.ring = agent_trust.ring;
    }
    narrow_agent_trust(agent_trust, request, search);
    return agent_trust;
}

} // namespace agtsbx
