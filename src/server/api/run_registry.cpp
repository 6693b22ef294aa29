#include "server/api/run_registry.h"

#include "govern/runs.h"
#include "server/api/run_response.h"
#include "server/server_log.h"

#include <set>

namespace agtsbx {

Json RunRegistry::Live::progress() const {
    return {{"id", run_id},
            {"run_id", run_id},
            {"agent_id", agent_id},
            {"state", runner.state().empty() ? "starting" : runner.state()}};
}

void RunRegistry::start(const RunnerRequest& request, std::size_t request_bytes, bool waits,
                        const Reply& reply) {
    check_bounds(request.agent_id.value_or(""), request_bytes);
    live_.emplace_back(setup_, request, request_bytes, waits, reply);
}

void RunRegistry::check_bounds(const std::string& agent_id, std::size_t request_bytes) const {
    Holding runs;
    Holding bytes;
    for (const Live& run : live_) {
        runs.add(1, run.agent_id == agent_id);
        bytes.add(run.request_bytes, run.agent_id == agent_id);
    }
    refuse_run_if_busy(run_bound_, runs, bytes, request_bytes);
}

/// Of each agent, one long result is read at a time.
void RunRegistry::watch(PollSet& round) {
    std::set<std::string> being_read;
    for (const Live& run : live_) {
        if (run.runner.long_result() == Runner::LongResult::being_read) {
            being_read.insert(run.agent_id);
        }
    }
    for (Live& run : live_) {
        if (run.runner.long_result() == Runner::LongResult::waiting &&
            being_read.insert(run.agent_id).second) {
            run.runner.read_long_result();
        }
        run.runner.watch(round);
    }
}

void RunRegistry::collect_ended() {
    for (Live& run : live_) {
        const std::string& state = run.runner.state();
        if (run.runner.is_over()) {
            finish(run);
        } else if (run.reply && !run.reply->is_awaited()) {
            run.reply.reset();
            run.runner.cancel();
        } else if (run.reply &&
                   (run.waits ? state == word_for(RunState::awaiting_approval) : !state.empty())) {
            HttpResponse accepted = json_response(run.progress(), 202);
            accepted.headers.emplace("Location", "/v1/runs/" + run.run_id);
            run.reply->send(accepted);
            run.reply.reset();
        }
    }
    live_.remove_if([](const Live& run) { return run.runner.is_over(); });
}

void RunRegistry::finish(Live& run) {
    RunnerAnswer answer = run.runner.take_answer();
    const Json& outline = answer.outline;
    log_unless_stuck(log_, LogLevel::info,
                     fmt::format("run {} of {}: {}, {}", run.run_id, run.agent_id,
                                 outline.value("outcome", ""), outline.value("exit_code", 0)));
    const Json server_fields = {{"id", run.run_id}, {"state", "finished"}};
    const SharedText whole = with_fields(std::move(answer.whole), server_fields);
    kept_.add(run.run_id, {run.agent_id, whole});
    if (!run.reply) {
        return;
    }
    // The run has happened, so a refusal that invites a retry would be wrong.
    const bool fits = run.reply->has_room_for(whole);
    const SharedText text = fits ? whole : with_fields(to_line(outline), server_fields);
    // One that was admitted is answered alike, however soon it ended.
    HttpResponse response = run.waits || run.runner.state().empty() ? response_for_result(outline, text)
                                                                    : json_text_response(text, 202);
    if (!fits) {
        response.headers.emplace("Location", "/v1/runs/" + run.run_id);
    }
    run.reply->send(response);
}

void RunRegistry::cancel_all() {
    for (Live& run : live_) {
        run.runner.cancel();
    }
}

void RunRegistry::cancel_unapproved() {
    for (Live& run : live_) {
        if (run.runner.state() == word_for(RunState::awaiting_approval)) {
            run.runner.cancel();
        }
    }
}

bool RunRegistry::is_live(const std::string& run_id) const {
    return std::ranges::count(live_, run_id, &Live::run_id) > 0;
}

std::optional<Json> RunRegistry::progress_of(const std::string& run_id) const {
    const auto run = std::ranges::find(live_, run_id, &Live::run_id);
    return run == live_.end() ? std::nullopt : std::optional(run->progress());
}

} // namespace agtsbx
