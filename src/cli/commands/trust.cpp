#include "cli/views/events.h"
#include "govern/trust/agents.h"
#include "govern/views.h"
#include "report/table.h"

namespace agtsbx {
namespace {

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

struct TrustCommand : ConsoleCommand {
    bool consensus = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::verb("show"), Term::operand("ID")},
                       "an agent's score, and the level and ring that it gives"},
                      {{Term::verb("set"), Term::operand("ID"), Term::operand("SCORE"),
                        Term::options("[--consensus]")},
                       "the only way above trust.earn_ceiling"},
                      {{Term::verb("list")}},
                      {{Term::verb("history"), Term::operand("ID")}, "each change of score, and its cause"}}};
    }

    std::vector<Option> own_options() override {
        return {{"consensus", 0, "", "with a score of 0.95 or more, gives ring 1", turn_on(consensus)}};
    }

    int work(Console& console) override {
        const Strings& operands = console.operands();
        const std::string& verb = console.verb();
        console.expect(verb == "set" || !consensus);
        if (verb == "list") {
            show_agents(console, list_agents(console.state()), true);
            return 0;
        }
        const std::string id = parse_agent_id(operands[1]);
        if (verb == "history") {
            print_events(console, {{"trust_changed"}, id});
            return 0;
        }
        if (verb == "set") {
            const Score score = parse_score(operands[2]);
            console.state().change([&] { set_score(console.state(), id, score, consensus); });
        }
        show_agent(console, id);
        return 0;
    }
};

constexpr std::string_view quarantine_notes =
    R"(Refuses the agent's runs until `agtsbx release`. What is running is killed after quarantine.grace.
)";

struct QuarantineCommand : ConsoleCommand {
    std::string reason = "by an operator";
    bool now = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("ID"), Term::options("[--reason TEXT] [--now]")}}},
                .notes = quarantine_notes};
    }

    std::vector<Option> own_options() override {
        return {{"reason", 0, "TEXT", "why, for the record", [&](Text text) { reason = parse_remark(text); }},
                {"now", 0, "", "kills what is running at once", turn_on(now)}};
    }

    [[nodiscard]] Urgency urgency() const override { return Urgency::emergency; }

    int work(Console& console) override {
        const std::string id = parse_agent_id(console.operand());
        State& state = console.state();
        state.change([&] {
            quarantine(state, {id}, reason, Milliseconds(now ? 0 : state.config().quarantine.grace_ms));
        });
        show_agent(console, id);
        return 0;
    }
};

constexpr std::string_view release_notes =
    R"(Ends the agent's quarantine, forgets its violations and resets its quotas. Its score stays.
)";

struct ReleaseCommand : ConsoleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("ID")}}}, .notes = release_notes};
    }

    int work(Console& console) override {
        const std::string id = parse_agent_id(console.operand());
        State& state = console.state();
        if (!is_enrolled(state, id)) {
            return console.decline(
                Reason::unknown_agent,
                fmt::format("there is no agent {}; `agtsbx trust list` has those that are", id));
        }
        state.change([&] { release(state, id); });
        show_agent(console, id);
        return 0;
    }
};

} // namespace

constexpr Subcommand trust_subcommand = {"trust", "shows and sets agents' scores",
                                         make_command<TrustCommand>};
constexpr Subcommand quarantine_subcommand = {"quarantine", "refuses an agent's runs",
                                              make_command<QuarantineCommand>};
constexpr Subcommand release_subcommand = {"release", "ends a quarantine, and resets the agent's quotas",
                                           make_command<ReleaseCommand>};

} // namespace agtsbx
