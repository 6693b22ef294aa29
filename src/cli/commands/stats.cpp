#include "govern/records/stats.h"
#include "base/units.h"
#include "cli/console.h"
#include "govern/trust/agents.h"

#include <cmath>

namespace agtsbx {
namespace {

double rate_of(std::int64_t part, std::int64_t whole) {
    return whole == 0 ? 0
                      : std::round(1000.0 * static_cast<double>(part) / static_cast<double>(whole)) / 1000;
}

double rounded(double value) {
    return std::round(value * 1000) / 1000;
}

Json json_of(const std::string& id, const AgentStats& stats, const std::optional<Agent>& agent) {
    Json moves = Json::object();
    for (const auto& [cause, moved] : stats.score_moves) {
        moves[cause] = {{"count", moved.count}, {"change", static_cast<double>(moved.thousandths) / 1000}};
    }
    return {{"agent_id", id},
            {"score", agent ? score_json(agent->score) : Json()},
            {"quarantined", agent && agent->quarantine},
            {"runs", stats.runs},
            {"failures", stats.failures},
            {"failure_rate", rate_of(stats.failures, stats.runs)},
            {"runs_last_hour", stats.runs_last_hour},
            {"failure_rate_last_hour", rate_of(stats.failures_last_hour, stats.runs_last_hour)},
            {"near_limit", stats.near_limit},
            {"refusals", stats.refusals},
            {"violations", stats.violations},
            {"denials", stats.denials},
            {"cpu_seconds", rounded(stats.cpu_seconds)},
            {"wall_seconds", rounded(stats.wall_seconds)},
            {"peak_memory_bytes", stats.peak_memory_bytes},
            {"network_bytes", stats.network_bytes},
            {"risk_weight", rounded(stats.risk_weight)},
            {"score_moves", moves}};
}

void add_to_page(Page& page, const std::string& id, const AgentStats& stats,
                 const std::optional<Agent>& agent) {
    page.heading(id + (agent && agent->quarantine ? ", quarantined: " + *agent->quarantine : ""));
    page.row("runs", fmt::format("{}, and {} refused", stats.runs, stats.refusals),
             fmt::format("{} in the last hour", stats.runs_last_hour));
    page.row("failed", fmt::format("{} ({:.0f}%)", stats.failures, 100 * rate_of(stats.failures, stats.runs)),
             fmt::format("{:.0f}% in the last hour",
                         100 * rate_of(stats.failures_last_hour, stats.runs_last_hour)));
    page.row("conduct", fmt::format("violations {}, denials {}, near a limit {}", stats.violations,
                                    stats.denials, stats.near_limit));
    page.row("cost", fmt::format("{:.1f}s CPU, {:.1f}s wall, {:.1f} MiB at the peak, {} bytes of traffic",
                                 stats.cpu_seconds, stats.wall_seconds,
                                 static_cast<double>(stats.peak_memory_bytes) / mib, stats.network_bytes));
    if (stats.risk_weight > 0) {
        page.row("actions' risk", fmt::format("{}", rounded(stats.risk_weight)));
    }
    if (agent) {
        page.row("score", text_of(agent->score));
    }
    for (const auto& [cause, moved] : stats.score_moves) {
        page.row("", fmt::format("{:+} by {} x {}", static_cast<double>(moved.thousandths) / 1000,
                                 moved.count, cause));
    }
}

struct StatsCommand : ConsoleCommand {
    std::int64_t period = day_ms;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::optional("ID"), Term::options("[--since TIME]")},
                           "what each agent's runs cost, and why its score moved"}}};
    }

    std::vector<Option> own_options() override {
        return {{"since", 0, "TIME", "how far back (default: 1d)",
                 [&](Text text) { period = parse_period(text); }}};
    }

    int work(Console& console) override {
        console.expect(console.operands().size() <= 1);
        const std::string chosen = console.operands().empty() ? "" : console.operand();
        const State& state = console.state();
        const Timestamp since = std::max<Timestamp>(timestamp_now() - period, 0);
        std::map<std::string, AgentStats> all = gather_stats(state, since, chosen);
        for (const Agent& agent : list_agents(state)) {
            if (agent.id == chosen || (chosen.empty() && agent.quarantine)) {
                all.try_emplace(agent.id);
            }
        }
        Json agents = Json::array();
        Page page;
        AgentStats total;
        for (const auto& [id, stats] : all) {
            const std::optional<Agent> agent =
                id == anonymous_agent ? std::nullopt : std::optional(read_agent(state, id));
            agents.push_back(json_of(id, stats, agent));
            add_to_page(page, id, stats, agent);
            total.runs += stats.runs;
            total.failures += stats.failures;
        }
        page.heading(
            fmt::format("In all since {}: runs {}, failed {}", iso_time(since), total.runs, total.failures));
        console.answer({{"since", iso_time(since)},
                        {"runs", total.runs},
                        {"failures", total.failures},
                        {"failure_rate", rate_of(total.failures, total.runs)},
                        {"agents", agents}},
                       page.text());
        return 0;
    }
};

} // namespace

constexpr Subcommand stats_subcommand = {"stats", "what each agent cost, and why its score moved",
                                         make_command<StatsCommand>};

} // namespace agtsbx
