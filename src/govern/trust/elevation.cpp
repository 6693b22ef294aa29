#include "govern/trust/elevation.h"

#include "base/units.h"
#include "govern/trust/agents.h"
#include "govern/trust/attestation.h"

namespace agtsbx {
namespace {

void check_agent_trust(const State& state, const Agent& agent, int ring) {
    const Config& config = state.config();
    if (ring == 0) {
        throw Refusal(Reason::ring_0, "ring 0 is never granted");
    }
    refuse_if_quarantined(agent);
    if (agent.elevation) {
        throw Refusal(Reason::already_elevated,
                      "{0} is elevated until {1}; end that first with `agtsbx elevate {0} --revoke`",
                      agent.id, iso_time(agent.elevation->until));
    }
    const Score needed = config.elevation.score_for(static_cast<Ring>(ring));
    if (agent.score < needed) {
        throw Refusal(Reason::score_too_low, "ring {} needs a score of {}, and {} has {}", ring,
                      text_of(needed), agent.id, text_of(agent.score));
    }
}

/// Returns when it expires.
Timestamp use_attestation(State& state, const ElevationRequest& request, const std::string& text) {
    const Attestation attestation = open_attestation(text, state.config().elevation.key_files);
    if (attestation.agent_id != request.agent_id || attestation.ring != request.ring) {
        throw Refusal(Reason::bad_attestation, "the attestation is for {} at ring {}", attestation.agent_id,
                      attestation.ring);
    }
    if (attestation.expires <= timestamp_now()) {
        throw Refusal(Reason::bad_attestation, "the attestation expired at {}",
                      iso_time(attestation.expires));
    }
    if (state.database().execute("INSERT OR IGNORE INTO used_attestations VALUES (?)", {attestation.nonce}) ==
        0) {
        throw Refusal(Reason::bad_attestation, "the attestation has been used, and is good only once");
    }
    return attestation.expires;
}

Elevation grant(State& state, const ElevationRequest& request) {
    const ElevationRules& rules = state.config().elevation;
    check_agent_trust(state, enrol(state, request.agent_id), request.ring);
    const std::int64_t duration = request.duration_ms.value_or(std::min(rules.usual_ms, rules.longest_ms));
    if (duration > rules.longest_ms) {
        throw Refusal(Reason::ttl_too_long, "an elevation lasts at most {} (elevation.max_ttl)",
                      format_duration(rules.longest_ms));
    }
    if (request.ring == 1 && !request.attestation) {
        throw Refusal(Reason::bad_attestation,
                      "ring 1 needs --attestation FILE, which `agtsbx attest` makes");
    }
    const Timestamp now = timestamp_now();
    Elevation elevation{static_cast<Ring>(request.ring), now + duration, request.reason};
    if (request.attestation) {
        elevation.until = std::min(elevation.until, use_attestation(state, request, *request.attestation));
    }
    state.database().execute("UPDATE agents SET elevated_ring = ?, elevated_from = ?, elevated_until = ?, "
                             "elevation_reason = ? WHERE id = ?",
                             {request.ring, now, elevation.until, request.reason, request.agent_id});
    state.record("elevation_granted", {request.agent_id},
                 {{"ring", request.ring},
                  {"until", iso_time(elevation.until)},
                  {"reason", request.reason},
                  {"attestation", request.attestation ? Json(trim(*request.attestation)) : Json()}});
    return elevation;
}

} // namespace

Elevation elevate(State& state, const ElevationRequest& request) {
    Elevation elevation;
    try {
        state.change([&] { elevation = grant(state, request); });
    } catch (const Refusal& refusal) {
        state.change([&] {
            state.record("elevation_refused", {request.agent_id},
                         {{"ring", request.ring},
                          {"reason", request.reason},
                          {"cause", word_for(refusal.reason())},
                          {"message", refusal.what()}});
        });
        throw;
    }
    return elevation;
}

} // namespace agtsbx
