#include "govern/runs.h"

#include "govern/admission/quotas.h"
#include "govern/trust/agents.h"

#include <set>

namespace agtsbx {
namespace {

std::vector<ListedRun> listed_runs(const State& state, bool alive) {
    std::vector<ListedRun> runs;
    for (Rows rows = state.database().query(
             "SELECT agent, id, trace, state, since, level, ring, command, usage FROM runs ORDER BY turn");
         rows.next();) {
        runs.push_back({{rows.text(0), rows.text(1), rows.text(2)},
                        rows.text(3),
                        rows.number(4),
                        rows.text(5),
                        rows.number(6),
                        rows.text(7),
                        rows.is_null(8) ? std::nullopt : std::optional(rows.number(8))});
    }
    // Afterwards, because a run has its control FIFO before it is listed.
    std::set<std::string> live;
    for (const LiveRun& run : LiveRun::list(state.folder())) {
        live.insert(run.run_id());
    }
    std::erase_if(runs, [&](const ListedRun& run) { return live.contains(run.subject.run_id) != alive; });
    return runs;
}

} // namespace

std::vector<ListedRun> list_runs(const State& state) {
    return listed_runs(state, true);
}

void list_run(State& state, const Subject& subject, RunState run_state, const AgentTrust& agent_trust,
              const Strings& command, std::optional<std::int64_t> usage_id) {
    Database& database = state.database();
    if (!usage_id && database.number("SELECT 1 FROM runs WHERE id = ? AND state = ?",
                                     {subject.run_id, word_for(run_state)})) {
        return;
    }
    database.execute("DELETE FROM runs WHERE id = ?", {subject.run_id});
    database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {subject.run_id, subject.agent_id, subject.trace_id, word_for(run_state),
                      timestamp_now(), word_for(agent_trust.profile.level), number_of(agent_trust.ring.value),
                      command_line(shortened(command)), usage_id ? SqlValue(*usage_id) : SqlValue()});
}

void unlist_run(State& state, const std::string& run_id) {
    state.database().execute("DELETE FROM runs WHERE id = ?", {run_id});
    state.database().execute("DELETE FROM approvals WHERE run = ?", {run_id});
}

void record_lost_runs(State& state) {
    for (const ListedRun& run : listed_runs(state, false)) {
        unlist_run(state, run.subject.run_id);
        // One that had only been given its slot had not started.
        const bool had_only_slot = run.state == word_for(RunState::running) && !run.usage_id &&
                                   run.subject.agent_id != anonymous_agent;
        state.record("run_lost", run.subject,
                     {{"state", had_only_slot ? word_for(RunState::queued) : run.state},
                      {"failed", run.usage_id.has_value()}});
        if (run.usage_id) {
            end_usage(state.database(), *run.usage_id, true);
            if (!state.config().trust.only_violations_fail &&
                !state.database().number("SELECT 1 FROM violations WHERE run = ?", {run.subject.run_id})) {
                penalise(state, run.subject, "lost");
            }
        }
    }
}

} // namespace agtsbx
