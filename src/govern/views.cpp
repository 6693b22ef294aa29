#include "govern/views.h"

#include "govern/trust/agents.h"

namespace agtsbx {
namespace {

Json agent_json(const Agent& agent, const Thresholds& thresholds, std::int64_t violations) {
    const std::optional<Elevation>& elevation = agent.elevation;
    return {{"agent_id", agent.id},
            {"score", score_json(agent.score)},
            {"consensus", agent.consensus},
            {"risk_level", word_for(level_for(agent.score, thresholds))},
            {"ring", number_of(ring_of(agent, thresholds))},
            {"violations", violations},
            {"quarantined", agent.quarantine.has_value()},
            {"quarantine_reason", or_null(agent.quarantine)},
            {"elevation", elevation ? Json{{"ring", number_of(elevation->ring)},
                                           {"until", iso_time(elevation->until)},
                                           {"reason", elevation->reason}}
                                    : Json()}};
}

} // namespace

Json json_of(const ListedRun& run) {
    return {{"run_id", run.subject.run_id},
            {"agent_id", run.subject.agent_id},
            {"trace_id", run.subject.trace_id},
            {"state", run.state},
            {"since", iso_time(run.since)},
            {"risk_level", run.level},
            {"ring", run.ring},
            {"command", run.command}};
}

Json json_of(const PendingApproval& pending) {
    Json object = {{"id", pending.run.subject.run_id}};
    object.update(json_of(pending.run));
    object.update({{"rule", pending.rule}, {"expires", iso_time(pending.expires)}, {"plan", pending.plan}});
    return object;
}

Json json_of(const Agent& agent, const State& state) {
    return agent_json(agent, state.config().trust.thresholds, count_violations(state, agent.id));
}

Json json_of(const std::vector<Agent>& agents, const State& state) {
    std::map<std::string, std::int64_t> violations = count_violations_by_agent(state);
    Json list = Json::array();
    for (const Agent& agent : agents) {
        list.push_back(agent_json(agent, state.config().trust.thresholds, violations[agent.id]));
    }
    return list;
}

} // namespace agtsbx
