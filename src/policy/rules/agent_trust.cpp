#include "policy/rules/agent_trust.h"

#include "policy/rules/ceiling.h"

namespace agtsbx {
namespace {

/// Nothing if the score is to pick the level.
std::optional<Sourced<std::string>> named_profile(const Request& request, const Standing& standing) {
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
    return standing.score ? std::nullopt : std::optional(Sourced<std::string>{"medium", "the default"});
}

/// A lower score must not be a way round the operator's profile for a higher one. The operator's own
/// profile for the lower score is taken at its word, but not if the code, which the agent writes, led to it.
void choose_profile_by_score(Standing& standing, Score score, const ProfileSearch& search,
                             const Thresholds& thresholds) {
    const Score lowered{std::max(0, score.thousandths - standing.scan.penalty.thousandths)};
    const RiskLevel earned = level_for(score, thresholds);
    const RiskLevel level = level_for(lowered, thresholds);
    standing.profile = load_profile(word_for(level), search);
    standing.profile_origin =
        lowered == score ? "the trust score"
                         : "the trust score, less " + text_of(standing.scan.penalty) + " for the code scan";
    for (const RiskLevel wider : {RiskLevel::low, RiskLevel::medium}) {
        if (wider < earned && is_replaced_profile(word_for(wider), search) &&
            !is_replaced_profile(word_for(earned), search)) {
            standing.ceilings.push_back({load_profile(word_for(wider), search), {}});
        }
    }
    if (level != earned) {
        standing.ceilings.push_back({load_profile(word_for(earned), search), {}});
    }
}

void choose_ring(Standing& standing, const Request& request, const TrustRules& rules, const Agent& known,
                 bool uses_stored) {
    standing.ring = standing.profile.ring;
    if (request.ring) {
        standing.ring = {*request.ring, "--ring"};
        return;
    }
    if (standing.score) {
        standing.ring = {
            ring_for(*standing.score, uses_stored ? known.consensus : request.consensus, rules.thresholds),
            "the trust score " + text_of(*standing.score)};
    }
    if (known.elevation && known.elevation->ring < standing.ring.value) {
        standing.elevation = known.elevation;
        standing.ring = {known.elevation->ring, "an elevation until " + iso_time(known.elevation->until)};
    }
    if (uses_stored && request.agent_id && standing.ring.value == Ring::confined) {
        standing.way_up = fmt::format("an operator raises the agent with `agtsbx trust set {} {}`", known.id,
                                      text_of(rules.thresholds.ring_2));
    }
}

} // namespace

Standing find_standing(const Request& request, const ProfileSearch& search, const TrustRules& rules,
                       const std::optional<Agent>& agent, const CodeScan& scan) {
    if (request.consensus && !request.score) {
        throw InputError("--consensus needs --trust-score");
    }
    Standing standing;
    standing.agent_id = request.agent_id.value_or(std::string(anonymous_agent));
    standing.scan = scan;
    const Agent known = agent.value_or(Agent{standing.agent_id, rules.initial});
    const bool uses_stored =
        !request.score &&
        (request.level_from_score ||
         (request.agent_id && (request.ring_from_agent || (!request.level && !request.profile))));
    standing.score = uses_stored ? known.score : request.score;

    if (const std::optional<Sourced<std::string>> named = named_profile(request, standing)) {
        standing.profile = load_profile(named->value, search);
        standing.profile_origin = named->origin;
    } else {
        choose_profile_by_score(standing, standing.score.value_or(Score()), search, rules.thresholds);
    }
    if (request.level && *request.level != standing.profile.level) {
        throw InputError("--risk-level {} disagrees with the profile {}, which is {} risk",
                         word_for(*request.level), standing.profile.files.back(),
                         word_for(standing.profile.level));
    }

    choose_ring(standing, request, rules, known, uses_stored);
    for (Ceiling& ceiling : standing.ceilings) {
        ceiling.ring = standing.ring;
    }
    narrow_standing(standing, request, search);
    return standing;
}

} // namespace agtsbx
