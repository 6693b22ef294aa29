#include "cli/commands/commands.h"
#include "cli/console.h"
#include "govern/admission/tokens.h"
#include "report/table.h"

namespace agtsbx {
namespace {

void list_tokens(Console& console) {
    Json objects = Json::array();
    std::vector<Strings> rows;
    for (const auto& [id, agent, is_admin, created] : list_bearers(console.state())) {
        objects.push_back(
            {{"token_id", id}, {"agent_id", agent}, {"admin", is_admin}, {"created", iso_time(created)}});
        rows.push_back({id, agent, is_admin ? "operator" : "agent", iso_time(created)});
    }
    console.answer(objects, table_of({"TOKEN", "AGENT", "ROLE", "CREATED"}, rows, "There is no token."));
}

constexpr std::string_view token_notes =
    R"(A token is shown once. Only its hash is stored.
)";

struct TokenCommand : ConsoleCommand {
    bool is_admin = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::verb("create"), Term::operand("ID"), Term::options("[--admin]")},
                           "prints a new token for `agtsbx serve`, bound to that agent"},
                          {{Term::verb("list")}},
                          {{Term::verb("revoke"), Term::operand("NAME")},
                           "a token, its id, or an agent's id for all of its tokens"}},
                .notes = token_notes};
    }

    std::vector<Option> own_options() override {
        return {{"admin", 0, "", "an operator's: it sees all agents, approves, kills and releases",
                 turn_on(is_admin)}};
    }

    int work(Console& console) override {
        const Strings& operands = console.operands();
        const std::string& verb = console.verb();
        console.expect(verb == "create" || !is_admin);
        State& state = console.state();
        if (verb == "list") {
            list_tokens(console);
        } else if (verb == "create") {
            const std::string agent = parse_agent_id(operands[1]);
            std::string token;
            state.change([&] { token = create_token(state, agent, is_admin); });
            console.answer({{"token", token},
                            {"token_id", find_bearer(state, token).value_or(Bearer()).token_id},
                            {"agent_id", agent},
                            {"admin", is_admin}},
                           token + "\n");
        } else {
            Strings ids;
            state.change([&] { ids = revoke_tokens(state, operands[1]); });
            if (ids.empty()) {
                return console.decline(Reason::unknown_token,
                                       "there is no such token; `agtsbx token list` has those that are");
            }
            console.answer({{"ok", true}, {"revoked", ids}}, "Revoked " + join(ids, "\nRevoked ") + "\n");
        }
        return 0;
    }
};

} // namespace

constexpr Subcommand token_subcommand = {"token", "makes, lists and revokes tokens for it",
                                         make_command<TokenCommand>};

} // namespace agtsbx
