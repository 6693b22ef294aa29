#include "govern/approvals/approvals.h"

#include "control/control_messages.h"

namespace agtsbx {

std::vector<PendingApproval> pending_approvals(const State& state) {
    std::map<std::string, PendingApproval> undecided;
    for (Rows rows = state.database().query(
             "SELECT run, rule, plan, expires FROM approvals WHERE verdict IS NULL AND expires > ?",
             {timestamp_now()});
         rows.next();) {
        undecided[rows.text(0)] = {{}, rows.text(1), rows.text(2), rows.number(3)};
    }
    std::vector<PendingApproval> pending;
    for (const ListedRun& run : list_runs(state)) {
        if (const auto found = undecided.find(run.subject.run_id); found != undecided.end()) {
            pending.emplace_back(std::move(found->second)).run = run;
        }
    }
    return pending;
}

std::optional<Verdict> verdict_on(const State& state, const std::string& run_id) {
    Rows row = state.database().query("SELECT verdict FROM approvals WHERE run = ? AND verdict IS NOT NULL",
                                      {run_id});
    return row.next() ? std::optional(parse_enum<Verdict>(row.text(0))) : std::nullopt;
}

void request_approval(State& state, const Subject& subject, const std::string& rule,
                      const std::string& plan) {
    const Timestamp expires = timestamp_now() + state.config().approvals.timeout_ms;
    state.database().execute("INSERT INTO approvals VALUES (?, ?, ?, ?, NULL)",
                             {subject.run_id, rule, plan, expires});
    state.record("approval_requested", subject,
                 {{"rule", rule}, {"expires", iso_time(expires)}, {"plan", plan}});
    state.alert(
        "approval", subject,
        fmt::format("a run of {} waits for `agtsbx approve {}`: {}", subject.agent_id, subject.run_id, rule));
}

bool decide_approval(State& state, const Subject& subject, Verdict verdict, std::string_view by,
                     const std::string& reason) {
    const bool is_first =
        state.database().execute("UPDATE approvals SET verdict = ? WHERE run = ? AND verdict IS NULL",
                                 {word_for(verdict), subject.run_id}) > 0;
    if (is_first) {
        state.record("approval_decided", subject,
                     {{"verdict", word_for(verdict)},
                      {"by", by},
                      {"uid", getuid()},
                      {"reason", text_or_null(reason)}});
        std::ranges::for_each(LiveRun::find(state.folder(), {subject.run_id}), &LiveRun::wake);
    }
    return is_first;
}

} // namespace agtsbx
