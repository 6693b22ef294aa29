#include "cli/commands/commands.h"
#include "cli/console.h"
#include "govern/admission/tokens.h"
#include "report/table.h"

namespace agtsbx {
namespace {

constexpr std::string_view token_usage =
    R"(Usage:
  agtsbx token create ID [--admin]  prints a new token for `agtsbx serve`, bound to that agent
  agtsbx token list
  agtsbx token revoke NAME          a token, its id, or an agent's id for all of its tokens

A token is shown once. Only its hash is stored.
)";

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

} // namespace

int token_command(const Strings& arguments) {
    bool is_admin = false;
    const Option option{"admin", 0, "", "an operator's: it sees all agents, approves, kills and releases",
                        turn_on(is_admin)};
    return at_console(arguments, token_usage, {option}, [&](Console& console) {
        const Strings& operands = console.operands();
        const std::string form =
            fmt::format("{} {}", operands.empty() ? "" : operands.front(), operands.size());
        console.expect(form == "create 2" || (!is_admin && (form == "list 1" || form == "revoke 2")));
        State& state = console.state();
        if (form == "list 1") {
            list_tokens(console);
        } else if (form == "create 2") {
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
                return console.decline("unknown_token",
                                       "there is no such token; `agtsbx token list` has those that are");
            }
            console.answer({{"ok", true}, {"revoked", ids}}, "Revoked " + join(ids, "\nRevoked ") + "\n");
        }
        return 0;
    });
}

} // namespace agtsbx
