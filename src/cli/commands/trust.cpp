#include "cli/views/events.h"
#include "govern/trust/agents.h"
#include "govern/views.h"
#include "report/table.h"

namespace agtsbx {
namespace {

constexpr std::string_view trust_usage = R"(Usage:
  agtsbx trust show ID                     an agent's score, and the level and ring that it gives
  agtsbx trust set ID SCORE [--consensus]  the only way above trust.earn_ceiling
  agtsbx trust list
  agtsbx trust history ID                  each change of score, and its cause
)";

constexpr std::string_view quarantine_usage = R"(Usage:
  agtsbx quarantine ID [--reason TEXT] [--now]

Refuses the agent's runs until `agtsbx release`. What is running is killed after quarantine.grace.
)";

constexpr std::string_view release_usage = R"(Usage:
  agtsbx release ID

Ends the agent's quarantine, forgets its violations and resets its quotas. Its score stays.
)";

void show_agents(Console& console, const std::vector<Agent>& agents, bool as_list) {
    const Json objects = json_of(agents, console.state());
    std::vector<Strings> rows;
    for (const Agent& agent : agents) {
        const std::optional<Elevation>& elevation = agent.elevation;
        const Json& shown = objects.at(rows.size());
        rows.push_back({agent.id, text_of(agent.score), shown["risk_level"], shown["ring"].dump(),
                        shown["violations"].dump(),
                        agent.quarantine  ? "quarantined: " + *agent.quarantine
                        : elevation       ? "elevated until " + iso_time(elevation->until)
                        : agent.consensus ? "with consensus"
                                          : ""});
    }
    console.answer(
        as_list ? objects : objects.front(),
        table_of({"AGENT", "SCORE", "LEVEL", "RING", "VIOLATIONS", "NOTE"}, rows, "No agent has run yet."));
}

void show_agent(Console& console, const std::string& id) {
    show_agents(console, {read_agent(console.state(), id)}, false);
}

} // namespace

int trust_command(const Strings& arguments) {
    bool consensus = false;
    const Option option{"consensus", 0, "", "with a score of 0.95 or more, gives ring 1", turn_on(consensus)};
    return at_console(arguments, trust_usage, {option}, [&](Console& console) {
        const Strings& operands = console.operands();
        const std::string form =
            fmt::format("{} {}", operands.empty() ? "" : operands.front(), operands.size());
        console.expect(form == "set 3" ||
                       (!consensus && contains(Strings{"list 1", "show 2", "history 2"}, form)));
        if (form == "list 1") {
            show_agents(console, list_agents(console.state()), true);
            return 0;
        }
        const std::string id = parse_agent_id(operands[1]);
        if (form == "history 2") {
            print_events(console, {{"trust_changed"}, id});
            return 0;
        }
        if (form == "set 3") {
            const Score score = parse_score(operands[2]);
            console.state().change([&] { set_score(console.state(), id, score, consensus); });
        }
        show_agent(console, id);
        return 0;
    });
}

int quarantine_command(const Strings& arguments) {
    std::string reason = "by an operator";
    bool now = false;
    const std::vector<Option> options = {
        {"reason", 0, "TEXT", "why, for the record", [&](Text text) { reason = parse_remark(text); }},
        {"now", 0, "", "kills what is running at once", turn_on(now)}};
    return at_console(
        arguments, quarantine_usage, options,
        [&](Console& console) {
            const std::string id = parse_agent_id(console.operand());
            State& state = console.state();
            state.change([&] {
                quarantine(state, {id}, reason, Milliseconds(now ? 0 : state.config().quarantine.grace_ms));
            });
            show_agent(console, id);
            return 0;
        },
        Urgency::emergency);
}

int release_command(const Strings& arguments) {
    return at_console(arguments, release_usage, {}, [&](Console& console) {
        const std::string id = parse_agent_id(console.operand());
        State& state = console.state();
        if (!is_enrolled(state, id)) {
            return console.decline(
                "unknown_agent",
                fmt::format("there is no agent {}; `agtsbx trust list` has those that are", id));
        }
        state.change([&] { release(state, id); });
        show_agent(console, id);
        return 0;
    });
}

} // namespace agtsbx
