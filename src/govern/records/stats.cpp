#include "govern/records/stats.h"

#include <cmath>

namespace agtsbx {
namespace {

void add_run(AgentStats& stats, const Json& event, bool is_recent) {
    const int failed = event.value("failed", false) ? 1 : 0;
    stats.runs += 1;
    stats.failures += failed;
    stats.runs_last_hour += is_recent ? 1 : 0;
    stats.failures_last_hour += is_recent ? failed : 0;
    if (!event.contains("usage")) {
        return;
    }
    const Json& usage = event.at("usage");
    stats.near_limit += event.value("near_limit", false) ? 1 : 0;
    stats.cpu_seconds += usage.value("cpu_seconds", 0.0);
    stats.wall_seconds += usage.value("wall_seconds", 0.0);
    stats.peak_memory_bytes =
        std::max(stats.peak_memory_bytes, usage.at("peak_memory_bytes").get<std::int64_t>());
    stats.risk_weight += event.at("action").is_object() ? event.at("action").value("risk_weight", 0.0) : 0;
    for (const Json& denial : event.at("denials")) {
        stats.denials += denial.at("count").get<std::int64_t>();
    }
    for (const Json& host : event.at("network").at("hosts")) {
        stats.network_bytes +=
            host.at("bytes_sent").get<std::int64_t>() + host.at("bytes_received").get<std::int64_t>();
    }
}

} // namespace

std::map<std::string, AgentStats> gather_stats(const State& state, Timestamp since,
                                               const std::string& agent_id) {
    const std::string first_time = iso_time(std::max<Timestamp>(since, 0));
    const std::string hour_ago = iso_time(timestamp_now() - hour_ms);
    const EventFilter filter{split("run_finished run_lost run_refused violation trust_changed"), agent_id};
    std::map<std::string, AgentStats> all;
    for_each_event(state.database(), INT64_MAX, 0, [&](const std::string& line) {
        if (!filter.matches(line)) {
            return true;
        }
        const Json event = parse_event(line);
        const std::string type = event.value("type", "");
        const std::string time = event.value("time", "");
        if (time < first_time) {
            return false;
        }
        AgentStats& stats = all[event.value("agent_id", "")];
        stats.refusals += type == "run_refused" ? 1 : 0;
        stats.violations += type == "violation" ? 1 : 0;
        if (type == "run_finished" || (type == "run_lost" && event.value("state", "") == "running")) {
            add_run(stats, event, time > hour_ago);
        } else if (type == "trust_changed") {
            AgentStats::Moves& moves = stats.score_moves[event.value("cause", "")];
            moves.count += 1;
            moves.thousandths += std::llround((event.value("to", 0.0) - event.value("from", 0.0)) * 1000);
        }
        return true;
    });
    return all;
}

} // namespace agtsbx
