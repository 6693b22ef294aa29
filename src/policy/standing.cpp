#include "policy/standing.h"

#include "policy/ceiling.h"

namespace agtsbx {
namespace {

Sourced<std::string> choose_profile(const Request& request, const Standing& standing,
                                    const Thresholds& thresholds) {
    const bool named_by_option = request.profile && request.profile->origin == "--profile";
    if (request.level_from_score && named_by_option) {
        throw InputError("--profile and --risk-level auto each pick the profile; give one");
    }
    if (request.profile && (named_by_option || !(request.level || request.level_from_score))) {
        return *request.profile;
    }
    if (request.level) {
        return {word_for(*request.level), "--risk-level"};
    }
    if (!standing.score) {
        return {"medium", "the default"};
    }
    const Score lowered{std::max(0, standing.score->thousandths - standing.scan.penalty.thousandths)};
    return {word_for(level_for(lowered, thresholds)),
            lowered == *standing.score
                ? "the trust score"
                : "the trust score, less " + text_of(standing.scan.penalty) + " for the code scan"};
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

    const Sourced<std::string> chosen = choose_profile(request, standing, rules.thresholds);
    standing.profile = load_profile(chosen.value, search);
    standing.profile_origin = chosen.origin;
    if (request.level && *request.level != standing.profile.level) {
        throw InputError("--risk-level {} disagrees with the profile {}, which is {} risk",
                         word_for(*request.level), standing.profile.files.back(),
                         word_for(standing.profile.level));
    }

    choose_ring(standing, request, rules, known, uses_stored);
    narrow_standing(standing, request, search);
    return standing;
}

} // namespace agtsbx
