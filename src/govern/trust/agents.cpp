#include "govern/trust/agents.h"

#include "base/units.h"

namespace agtsbx {
namespace {

void change_score(State& state, const Subject& subject, const Agent& agent, Score score,
                  std::string_view cause) {
    state.database().execute("UPDATE agents SET score = ?, consensus = ? WHERE id = ?",
                             {score.thousandths, agent.consensus ? 1 : 0, agent.id});
    state.record("trust_changed", subject,
                 {{"cause", cause},
                  {"from", score_json(agent.score)},
                  {"to", score_json(score)},
                  {"consensus", agent.consensus}});
}

void send_to_runs(const State& state, const std::string& id, const KillRequest& request) {
    for (const LiveRun& run : LiveRun::list(state.folder(), id)) {
        run.send(request);
    }
}

bool withdraw_elevation(State& state, const Subject& subject) {
    const std::optional<Elevation> elevation = read_agent(state, subject.agent_id).elevation;
    state.database().execute("UPDATE agents SET elevated_until = NULL WHERE id = ?", {subject.agent_id});
    if (elevation) {
        state.record("elevation_revoked", subject, {{"ring", number_of(elevation->ring)}});
    }
    return elevation.has_value();
}

constexpr const char* select_agents = "SELECT score, consensus, quarantine, elevated_ring, elevated_from, "
                                      "elevated_until, elevation_reason, id FROM agents";

Agent agent_in(const Rows& row) {
    Agent agent{row.text(7),
                {static_cast<int>(std::clamp<std::int64_t>(row.number(0), 0, 1000))},
                row.number(1) != 0};
    if (!row.is_null(2)) {
        agent.quarantine = row.text(2);
    }
    // A clock that is set back must not lengthen an elevation without bound.
    if (const Timestamp now = timestamp_now(); now >= row.number(4) - second_ms && now < row.number(5)) {
        agent.elevation = {row.number(3) == 1 ? Ring::privileged : Ring::standard, row.number(5),
                           row.text(6)};
    }
    return agent;
}

} // namespace

Agent read_agent(const Database& database, const TrustRules& rules, const std::string& id) {
    Rows row = database.query(fmt::format("{} WHERE id = ?", select_agents).c_str(), {id});
    return row.next() ? agent_in(row) : Agent{id, rules.initial};
}

Agent read_agent(const State& state, const std::string& id) {
    return read_agent(state.database(), state.config().trust, id);
}

Ring ring_of(const Agent& agent, const Thresholds& thresholds) {
    const Ring earned = ring_for(agent.score, agent.consensus, thresholds);
    return agent.elevation ? std::min(earned, agent.elevation->ring) : earned;
}

std::vector<Agent> list_agents(const State& state) {
    std::vector<Agent> agents;
    for (Rows rows = state.database().query(fmt::format("{} ORDER BY id", select_agents).c_str());
         rows.next();) {
        agents.push_back(agent_in(rows));
    }
    return agents;
}

bool is_enrolled(const State& state, const std::string& id) {
    return state.database().number("SELECT 1 FROM agents WHERE id = ?", {id}).has_value();
}

std::map<std::string, std::int64_t> count_violations_by_agent(const State& state) {
    std::map<std::string, std::int64_t> counts;
    for (Rows rows =
             state.database().query("SELECT agent, count(*) FROM violations WHERE time > ? GROUP BY agent",
                                    {timestamp_now() - state.config().quarantine.window_ms});
         rows.next();) {
        counts[rows.text(0)] = rows.number(1);
    }
    return counts;
}

std::int64_t count_violations(const State& state, const std::string& id) {
    return state.database()
        .number("SELECT count(*) FROM violations WHERE agent = ? AND time > ?",
                {id, timestamp_now() - state.config().quarantine.window_ms})
        .value_or(0);
}

void refuse_if_quarantined(const Agent& agent) {
    if (agent.quarantine) {
        throw Refusal(Reason::quarantined,
                      "{0} is quarantined ({1}); an operator ends that with `agtsbx release {0}`", agent.id,
                      *agent.quarantine);
    }
}

Agent enrol(State& state, const std::string& id) {
    state.database().execute("INSERT OR IGNORE INTO agents (id, score) VALUES (?, ?)",
                             {id, state.config().trust.initial.thousandths});
    return read_agent(state, id);
}

void set_score(State& state, const std::string& id, Score score, bool consensus) {
    Agent agent = enrol(state, id);
    agent.consensus = consensus;
    change_score(state, {id}, agent, score, "set");
    state.database().make_durable();
    if (agent.elevation && score < state.config().elevation.score_for(agent.elevation->ring)) {
        end_elevation(state, {id});
    }
}

void reward(State& state, const Subject& subject) {
    const TrustRules& rules = state.config().trust;
    const Agent agent = enrol(state, subject.agent_id);
    const Score raised =
        std::min(Score{agent.score.thousandths + rules.gain.thousandths}, rules.earn_ceiling);
    if (raised > agent.score && !agent.quarantine) {
        change_score(state, subject, agent, raised, "success");
    }
}

void penalise(State& state, const Subject& subject, std::string_view cause) {
    const Agent agent = enrol(state, subject.agent_id);
    const Score lowered{std::max(agent.score.thousandths - state.config().trust.loss.thousandths, 0)};
    if (lowered < agent.score) {
        change_score(state, subject, agent, lowered, cause);
    }
}

bool record_violation(State& state, const Subject& subject, const Violation& violation) {
    const QuarantineRules& rules = state.config().quarantine;
    const Timestamp now = timestamp_now();
    state.database().execute("DELETE FROM violations WHERE agent = ? AND time <= ?",
                             {subject.agent_id, now - rules.window_ms});
    state.database().execute("INSERT INTO violations VALUES (?, ?, ?)",
                             {subject.agent_id, subject.run_id, now});
    state.record("violation", subject,
                 {{"cause", violation.cause},
                  {"severity", word_for(violation.severity)},
                  {"detail", violation.detail}});
    penalise(state, subject, "violation");

    const auto count = static_cast<std::uint64_t>(count_violations(state, subject.agent_id));
    const bool is_serious = violation.severity != Severity::warning;
    if (!is_serious && count < rules.violations.value_or(UINT64_MAX)) {
        return false;
    }
    const bool was_free = !read_agent(state, subject.agent_id).quarantine;
    quarantine(state, subject,
               is_serious ? fmt::format("a {} breach of its ring", word_for(violation.severity))
                          : fmt::format("{} violations within {}", count, format_duration(rules.window_ms)),
               Milliseconds(violation.severity == Severity::critical ? 0 : rules.grace_ms));
    return was_free;
}

bool end_elevation(State& state, const Subject& subject) {
    send_to_runs(state, subject.agent_id, {Reason::elevation_ended, Milliseconds(0)});
    return withdraw_elevation(state, subject);
}

void quarantine(State& state, const Subject& subject, const std::string& reason, Milliseconds grace) {
    const std::string& id = subject.agent_id;
    if (!enrol(state, id).quarantine) {
        state.database().execute("UPDATE agents SET quarantine = ? WHERE id = ?", {reason, id});
        withdraw_elevation(state, subject); // The runs that rest on it have the same grace as the others.
        state.record("quarantined", subject,
                     {{"reason", reason}, {"grace_seconds", static_cast<double>(grace.count()) / second_ms}});
        state.alert("quarantine", subject, fmt::format("{} is quarantined: {}", id, reason));
    }
    // A run obeys the earliest of its kill requests, so this never lengthens a grace.
    send_to_runs(state, id, {Reason::quarantine_timeout, grace});
}

void release(State& state, const std::string& id) {
    Database& database = state.database();
    const bool was_quarantined = read_agent(state, id).quarantine.has_value();
    database.execute("UPDATE agents SET quarantine = NULL WHERE id = ?", {id});
    database.execute("DELETE FROM violations WHERE agent = ?", {id});
    database.execute("UPDATE usage SET forgiven = 1 WHERE agent = ?", {id});
    state.record("released", {id}, {{"was_quarantined", was_quarantined}});
    send_to_runs(state, id, {Reason::quarantine_timeout, std::nullopt});
}

} // namespace agtsbx
