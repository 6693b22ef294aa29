#pragma once

// Scores, violations and quarantine.

#include "control/control_messages.h"
#include "govern/state.h"

namespace agtsbx {

/// An agent that was never seen has the initial score. An elevation that has ended is left out.
[[nodiscard]] Agent read_agent(const Database& database, const TrustRules& rules, const std::string& id);
[[nodiscard]] Agent read_agent(const State& state, const std::string& id);
/// By its stored score, or its elevation.
[[nodiscard]] Ring ring_of(const Agent& agent, const Thresholds& thresholds);
/// In the order of their ids.
[[nodiscard]] std::vector<Agent> list_agents(const State& state);
[[nodiscard]] bool is_enrolled(const State& state, const std::string& id);
/// Those within the window, since the last release.
[[nodiscard]] std::int64_t count_violations(const State& state, const std::string& id);
/// For lists: the violations have no index, so each count reads them all.
[[nodiscard]] std::map<std::string, std::int64_t> count_violations_by_agent(const State& state);

/// Throws Refusal, saying how to release it, if the agent is quarantined.
void refuse_if_quarantined(const Agent& agent);

// The rest are called within State::change.

/// Makes the agent's row, so that it can be updated. Returns the agent.
Agent enrol(State& state, const std::string& id);

void set_score(State& state, const std::string& id, Score score, bool consensus);
/// Raises the score, but not past the ceiling.
void reward(State& state, const Subject& subject);
void penalise(State& state, const Subject& subject, std::string_view cause);

enum class Severity { warning, high, critical };
template <>
inline constexpr std::string_view enum_words<Severity> = "warning high critical";

struct Violation {
    std::string cause; ///< A stable word.
    std::string detail;
    Severity severity = Severity::warning;
};

/// Lowers the score, and quarantines the agent for a high or critical breach, or for too many violations.
/// Returns whether that began a quarantine.
bool record_violation(State& state, const Subject& subject, const Violation& violation);

/// Also ends the runs that rest on it. Returns whether there was one.
bool end_elevation(State& state, const Subject& subject);

/// What the agent has running is killed after `grace`.
void quarantine(State& state, const Subject& subject, const std::string& reason, Milliseconds grace);
/// Also forgets the agent's violations, and resets its quotas.
void release(State& state, const std::string& id);

} // namespace agtsbx
