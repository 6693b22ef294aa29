#include "server/run_board.h"

#include "base/units.h"
#include "govern/runs.h"

namespace agtsbx {
namespace {

/// A command that is denied, missing or killed has a result like any other. A run that never got so far is an
/// error.
HttpResponse response_for(Json result) {
    const std::string outcome = result["outcome"];
    if ((outcome != "refused" && outcome != "setup_failed") || result["exit_code"] != exit_status::not_run) {
        return json_response(result);
    }
    const std::string reason = result["reason"];
    const Json retry_after = result["retry_after_seconds"];
    result["error"] = reason;
    HttpResponse response =
        json_response(result, retry_after.is_null() ? error_response(Error(reason.c_str(), "")).status : 429);
    if (!retry_after.is_null()) {
        response.headers.emplace("Retry-After", retry_after.dump());
    }
    return response;
}

} // namespace

Json RunBoard::Live::progress() const {
    return {{"id", run_id},
            {"run_id", run_id},
            {"agent_id", agent_id},
            {"state", runner.state().empty() ? "starting" : runner.state()}};
}

void RunBoard::start(const RunOrder& order, bool waits, const Reply& reply) {
    constexpr std::size_t most_runs = 400;
    constexpr std::ptrdiff_t most_of_one_agent = 100;
    if (live_.size() >= most_runs ||
        std::ranges::count(live_, order.agent_id, &Live::agent_id) >= most_of_one_agent) {
        throw HttpError(429, "busy",
                        fmt::format("too many runs are under way: the limit is {}, and {} of one agent",
                                    most_runs, most_of_one_agent));
    }
    live_.emplace_back(setup_, order, waits, reply);
}

void RunBoard::watch(PollSet& round) {
    for (Live& run : live_) {
        run.runner.watch(round);
    }
}

void RunBoard::settle() {
    for (Live& run : live_) {
        const std::string& state = run.runner.state();
        if (const std::optional<Json>& result = run.runner.result()) {
            conclude(run, *result);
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
    live_.remove_if([](const Live& run) { return run.runner.result().has_value(); });
}

void RunBoard::conclude(const Live& run, Json result) {
    constexpr std::size_t most_kept = 1000;
    constexpr std::size_t most_kept_bytes = 64 * mib;
    result.update({{"id", run.run_id}, {"agent_id", run.agent_id}, {"state", "finished"}});
    log_.info(fmt::format("run {} of {}: {}, {}", run.run_id, run.agent_id, result.value("outcome", ""),
                          result.value("exit_code", 0)));
    kept_bytes_ += kept_.emplace_back(run.run_id, result.dump()).second.size();
    while (kept_.size() > most_kept || kept_bytes_ > most_kept_bytes) {
        kept_bytes_ -= kept_.front().second.size();
        kept_.pop_front();
    }
    if (run.reply) {
        // One that was admitted is answered alike, however soon it ended.
        run.reply->send(run.waits || run.runner.state().empty() ? response_for(std::move(result))
                                                                : json_response(result, 202));
    }
}

void RunBoard::cancel_all() {
    for (Live& run : live_) {
        run.runner.cancel();
    }
}

void RunBoard::cancel_unapproved() {
    for (Live& run : live_) {
        if (run.runner.state() == word_for(RunState::awaiting_approval)) {
            run.runner.cancel();
        }
    }
}

bool RunBoard::is_live(const std::string& run_id) const {
    return std::ranges::count(live_, run_id, &Live::run_id) > 0;
}

std::optional<Json> RunBoard::find(const std::string& run_id) const {
    if (const auto run = std::ranges::find(live_, run_id, &Live::run_id); run != live_.end()) {
        return run->progress();
    }
    const auto kept = std::ranges::find(kept_, run_id, &std::pair<std::string, std::string>::first);
    return kept == kept_.end() ? std::nullopt : std::optional(Json::parse(kept->second));
}

} // namespace agtsbx
