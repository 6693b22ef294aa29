#include "server/api/run_registry.h"

#include "control/control_messages.h"
#include "govern/runs.h"
#include "server/api/run_response.h"
#include "server/live/sandbox_json.h"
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
    live_.emplace_back(setup_, request, request_bytes, waits, reply);
}

void RunRegistry::add_load(const std::string& agent_id, Load& load) const {
    for (const Live& run : live_) {
        load.jobs.add(1, run.agent_id == agent_id);
        load.request_bytes.add(run.request_bytes, run.agent_id == agent_id);
    }
}

Strings RunRegistry::sandboxes_starting(const std::string& agent_id) const {
    Strings names;
    for (const Live& run : live_) {
        if (!run.sandbox_name.empty() && run.agent_id == agent_id) {
            names.push_back(run.sandbox_name);
        }
    }
    return names;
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
            run.is_abandoned = true;
            run.runner.cancel();
        } else if (run.reply &&
                   (run.waits ? state == word_for(RunState::awaiting_approval) : !state.empty())) {
            const bool is_sandbox = !run.sandbox_name.empty();
            Json progress =
                is_sandbox ? sandbox_json({run.sandbox_name, run.run_id, run.agent_id}) : run.progress();
            progress["state"] = state;
            HttpResponse accepted = json_response(progress, 202);
            accepted.headers.emplace("Location", is_sandbox ? "/v1/sandboxes/" + run.sandbox_name
                                                            : "/v1/runs/" + run.run_id);
            run.reply->send(accepted);
            run.reply.reset();
        }
    }
    live_.remove_if([](const Live& run) { return run.runner.is_over(); });
}

void RunRegistry::finish(Live& run) {
    RunnerAnswer answer = run.runner.take_answer();
    if (!answer.outline.contains("outcome")) {
        hand_over_sandbox(run, std::move(answer));
        return;
    }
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
    if (!run.sandbox_name.empty()) {
        run.reply->send(response_for_failed_start(outline, whole));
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

void RunRegistry::hand_over_sandbox(const Live& run, RunnerAnswer answer) const {
    if (run.is_abandoned || (run.reply && !run.reply->is_awaited())) { // Nobody would know its name.
        for (const LiveRun& sandbox : LiveRun::find(setup_.state_folder, {run.run_id})) {
            sandbox.send({Reason::cancelled, Milliseconds(0)});
        }
        return;
    }
    log_unless_stuck(
        log_, LogLevel::info,
        fmt::format("sandbox {} of {}: started as run {}", run.sandbox_name, run.agent_id, run.run_id));
    if (run.reply) {
        HttpResponse created = json_text_response(share(std::move(answer.whole)), 201);
        created.headers.emplace("Location", "/v1/sandboxes/" + run.sandbox_name);
        run.reply->send(created);
    }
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
