// The routes that start, show and end runs.

#include "base/environment.h"
#include "base/random.h"
#include "policy/ceiling.h"
#include "server/api.h"
#include "server/history.h"
#include "server/submission.h"

namespace agtsbx {

void Api::post_run(const Call& call) {
    Json body = at_place("the body", [&] { return parse_json(call.request.body); });
    const Submission submission = parse_submission(body);
    const std::string agent_id = submission.agent_id.value_or(call.bearer.agent_id);
    if (!call.bearer.may_see(agent_id)) {
        throw BeyondCeiling("agent_id {} is refused: the token is for {}", agent_id, call.bearer.agent_id);
    }
    board_.start({random_id(), agent_id, std::move(body), value_of(call.request.headers, "traceparent")},
                 submission.waits, call.reply);
}

void Api::get_runs(const Call& call) {
    call.reply.send(json_response({{"runs", latest_runs(state_, filter_for(call), limit_for(call))}}));
}

/// Another agent's run is as unknown as one that never was.
Json Api::visible_run(const Call& call) const {
    std::optional<Json> run = board_.find(call.id);
    if (!run || !run->contains("command")) {
        const Json recorded = latest_runs(state_, {.run_id = call.id}, 1);
        // A run that has only just ended is still under way until its output is here.
        run = recorded.empty() || (run && recorded[0]["state"] == "finished") ? run : recorded[0];
    }
    if (!run || !call.bearer.may_see(run->value("agent_id", ""))) {
        throw HttpError(404, "not_found", "there is no such run");
    }
    return *run;
}

void Api::get_run(const Call& call) {
    call.reply.send(json_response(visible_run(call)));
}

void Api::kill_run(const Call& call) {
    std::vector<LiveRun> runs = LiveRun::list(state_.folder(), visible_run(call).value("agent_id", ""));
    std::erase_if(runs, [&](const LiveRun& run) { return run.run_id() != call.id; });
    kill(call, runs);
}

void Api::kill_agent(const Call& call) {
    if (!call.bearer.may_see(call.id)) {
        throw HttpError(403, "not_admin", "an agent can kill only its own runs");
    }
    kill(call, LiveRun::list(state_.folder(), call.id));
}

/// Answers once the runs are over.
void Api::kill(const Call& call, const std::vector<LiveRun>& runs) {
    const KillReason reason =
        at_place("reason", [&] { return parse_kill_reason(reason_in(call).value_or("manual")); });
    if (runs.empty()) {
        throw HttpError(409, "not_running", "no such run is under way");
    }
    Strings ids;
    for (const LiveRun& run : runs) {
        run.send({reason, Milliseconds(0)});
        ids.push_back(run.run_id());
    }
    sequels_.emplace_back([this, runs, ids, reason, reply = call.reply] {
        const bool are_over = std::ranges::all_of(runs, [&](const LiveRun& run) {
            return !board_.is_live(run.run_id()) && run.await_end(Clock::now());
        });
        if (are_over) {
            reply.send(json_response({{"ok", true}, {"reason", word_for(reason)}, {"killed", ids}}));
        }
        return !reply.is_awaited();
    });
}

} // namespace agtsbx
