// The routes that start, show and end runs.

#include "base/random.h"
#include "os/environment.h"
#include "policy/rules/ceiling.h"
#include "server/api/api.h"
#include "server/api/history.h"
#include "server/submission.h"

namespace agtsbx {

std::string Api::agent_for(const Call& call, const std::optional<std::string>& named) {
    std::string agent_id = named.value_or(call.bearer.agent_id);
    if (!call.bearer.may_see(agent_id)) {
        throw BeyondCeiling("agent_id {} is refused: the token is for {}", agent_id, call.bearer.agent_id);
    }
    return agent_id;
}

void Api::post_run(const Call& call) {
    Json body = at_place("the body", [&] { return parse_json(call.request.body); });
    const Submission submission = parse_submission(body);
    const std::string agent_id = agent_for(call, submission.agent_id);
    check_bounds(call, agent_id);
    registry_.start({random_id(), agent_id, std::move(body), value_of(call.request.headers, "traceparent")},
                    call.request.body.size(), submission.waits, call.reply);
}

void Api::get_runs(const Call& call) {
    call.reply.send(json_response({{"runs", latest_runs(state_, filter_for(call), limit_for(call))}}));
}

std::optional<KeptResults::Entry> Api::visible_result(const Call& call) const {
    const std::optional<KeptResults::Entry> kept = registry_.kept().find(call.id);
    return kept && call.bearer.may_see(kept->agent_id) ? kept : std::nullopt;
}

/// For a run whose result is not kept. Another agent's run is as unknown as one that never was.
Json Api::visible_run(const Call& call) const {
    std::optional<Json> run = registry_.progress_of(call.id);
    const Json recorded = latest_runs(state_, {.run_id = call.id}, 1);
    // A run that has only just ended is still under way until its output is here.
    run = recorded.empty() || (run && recorded[0]["state"] == "finished") ? run : recorded[0];
    if (!run || !call.bearer.may_see(run->value("agent_id", ""))) {
        throw HttpError(404, Reason::not_found, "there is no such run");
    }
    return *run;
}

void Api::get_run(const Call& call) {
    const std::optional<KeptResults::Entry> kept = visible_result(call);
    call.reply.send(kept ? json_text_response(kept->text) : json_response(visible_run(call)));
}

void Api::kill_run(const Call& call) {
    const std::optional<KeptResults::Entry> kept = visible_result(call);
    std::vector<LiveRun> runs =
        LiveRun::list(state_.folder(), kept ? kept->agent_id : visible_run(call).value("agent_id", ""));
    std::erase_if(runs, [&](const LiveRun& run) { return run.run_id() != call.id; });
    kill(call, runs);
}

void Api::kill_agent(const Call& call) {
    if (!call.bearer.may_see(call.id)) {
        throw HttpError(403, Reason::not_admin, "an agent can kill only its own runs");
    }
    kill(call, LiveRun::list(state_.folder(), call.id));
}

/// Answers once the runs are over.
void Api::kill(const Call& call, const std::vector<LiveRun>& runs) {
    const Reason reason =
        at_place("reason", [&] { return parse_kill_reason(reason_in(call).value_or("manual")); });
    if (runs.empty()) {
        throw HttpError(409, Reason::not_running, "no such run is under way");
    }
    Strings ids;
    for (const LiveRun& run : runs) {
        run.send({reason, Milliseconds(0)});
        ids.push_back(run.run_id());
    }
    sequels_.emplace_back([this, left = runs, ids, reason, reply = call.reply](PollSet& round) mutable {
        while (!left.empty() && !registry_.is_live(left.back().run_id()) &&
               left.back().await_end(Clock::now())) {
            left.pop_back();
        }
        if (left.empty()) {
            reply.send(json_response({{"ok", true}, {"reason", word_for(reason)}, {"killed", ids}}));
        } else if (!registry_.is_live(left.back().run_id())) { // The registry watches its own.
            left.back().watch_end(round, [] {});
        }
        return !reply.is_awaited();
    });
}

} // namespace agtsbx
