#include "server/api/history.h"

#include "base/escape.h"
#include "govern/views.h"

namespace agtsbx {
namespace {

/// Passes events that match, newest first, until `take` returns false.
void look_back(const State& state, const EventFilter& filter, const std::function<bool(Json)>& take) {
    const std::int64_t last = last_seq(state.database());
    constexpr PageSize most;
    std::size_t bytes = 0;
    for_each_event(state.database(), last, std::max<std::int64_t>(last - most.looked_at, 0),
                   [&](const std::string& line) {
                       return !filter.matches(line) ||
                              (take(parse_event(line)) && (bytes += line.size()) < most.bytes);
                   });
}

void add_event_to_run(Json& run, Json event) {
    const std::string type = event.value("type", "");
    event[type == "run_started" ? "started_at" : "ended_at"] = event["time"];
    if (type == "run_refused") {
        event["started_at"] = event["time"];
    } else if (type == "run_lost") {
        event.update({{"outcome", "killed"},
                      {"reason", word_for(Reason::init_lost)},
                      {"exit_code", exit_status::killed}});
    }
    for (const std::string& key :
         split("format seq type time previous hash state failed near_limit artifact")) {
        event.erase(key);
    }
    run.update(event);
}

} // namespace

Strings events_after(const State& state, const EventFilter& filter, std::int64_t& after,
                     const PageSize& most) {
    const std::int64_t last = std::min(last_seq(state.database()), after + most.looked_at);
    Strings lines;
    std::size_t bytes = 0;
    bool is_full = false;
    if (last > after) {
        for_each_event(state.database(), after + 1, last, [&](const std::string& line) {
            if (filter.matches(line)) {
                after = head_of(line).value_or(Head{after + 1}).seq;
                bytes += lines.emplace_back(escape(line)).size();
            }
            return !(is_full = lines.size() >= most.events || bytes >= most.bytes);
        });
    }
    after = is_full ? after : std::max(after, last);
    return lines;
}

Json latest_events(const State& state, const EventFilter& filter, std::size_t limit) {
    Json events = Json::array();
    look_back(state, filter, [&](Json event) {
        events.push_back(std::move(event));
        return events.size() < limit;
    });
    std::reverse(events.begin(), events.end());
    return events;
}

Json latest_runs(const State& state, const EventFilter& filter, std::size_t limit) {
    Json runs = Json::array();
    const std::vector<ListedRun> live = list_runs(state);
    std::map<std::string, std::size_t> places;
    for (auto run = live.rbegin(); run != live.rend() && runs.size() < limit; ++run) {
        if (const Json shown = json_of(*run); filter.matches(shown.dump())) {
            runs.push_back({{"id", run->subject.run_id}});
            runs.back().update(shown);
            places[run->subject.run_id] = SIZE_MAX;
        }
    }
    if (runs.size() >= limit) {
        return runs;
    }
    EventFilter of_runs = filter;
    of_runs.types = split("run_started run_finished run_refused run_lost");
    std::size_t lacking_start = 0;
    look_back(state, of_runs, [&](Json event) {
        const std::string id = event.value("run_id", "");
        const bool is_start = event["type"] == "run_started";
        if (!places.contains(id) && !is_start && runs.size() < limit) {
            places[id] = runs.size();
            runs.push_back({{"id", id}, {"state", "finished"}});
            lacking_start += event["type"] == "run_refused" ? 0 : 1;
        }
        if (places.contains(id) && places[id] != SIZE_MAX) {
            add_event_to_run(runs[places[id]], std::move(event));
            lacking_start -= is_start && lacking_start > 0 ? 1 : 0;
        }
        return runs.size() < limit || lacking_start > 0;
    });
    return runs;
}

} // namespace agtsbx
