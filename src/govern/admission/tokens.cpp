#include "govern/admission/tokens.h"

#include "base/digest.h"
#include "base/random.h"
#include "govern/trust/agents.h"

namespace agtsbx {
namespace {

std::string id_of_token(std::string_view hash) {
    return std::string(hash.substr(0, 12));
}

Bearer bearer_in(const Rows& row) {
    return {id_of_token(row.text(0)), row.text(1), row.number(2) != 0, row.number(3)};
}

} // namespace

// A token has 256 random bits, so a plain hash is enough, and the time that a search takes tells nothing.
std::optional<Bearer> find_bearer(const State& state, std::string_view token) {
    Rows row = state.database().query("SELECT hash, agent, admin, created FROM tokens WHERE hash = ?",
                                      {sha256(token)});
    return row.next() ? std::optional(bearer_in(row)) : std::nullopt;
}

std::vector<Bearer> list_bearers(const State& state) {
    std::vector<Bearer> bearers;
    for (Rows rows =
             state.database().query("SELECT hash, agent, admin, created FROM tokens ORDER BY created");
         rows.next();) {
        bearers.push_back(bearer_in(rows));
    }
    return bearers;
}

std::string create_token(State& state, const std::string& agent_id, bool is_admin) {
    std::string token = fmt::format("agtsbx_{}{}", random_id(), random_id());
    const std::string hash = sha256(token);
    state.database().execute("INSERT INTO tokens VALUES (?, ?, ?, ?)",
                             {hash, agent_id, is_admin ? 1 : 0, timestamp_now()});
    state.record("token_created", {agent_id}, {{"token_id", id_of_token(hash)}, {"admin", is_admin}});
    state.database().make_durable();
    return token;
}

Strings revoke_tokens(State& state, const std::string& name) {
    Strings ids;
    for (const Bearer& bearer : list_bearers(state)) {
        if (bearer.token_id == name || bearer.token_id == id_of_token(sha256(name)) ||
            bearer.agent_id == name) {
            // All hashes that start with the id, as a range that the index can find.
            state.database().execute("DELETE FROM tokens WHERE hash >= ?1 AND hash < ?1 || 'g'",
                                     {bearer.token_id});
            state.record("token_revoked", {bearer.agent_id}, {{"token_id", bearer.token_id}});
            ids.push_back(bearer.token_id);
        }
    }
    state.database().make_durable();
    return ids;
}

} // namespace agtsbx
