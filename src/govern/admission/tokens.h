#pragma once

#include "govern/state.h"

namespace agtsbx {

/// What is known of a token. The token itself is stored nowhere.
struct Bearer {
    std::string token_id; ///< The start of its hash.
    std::string agent_id;
    bool is_admin = false;
    Timestamp created = 0;

    [[nodiscard]] bool may_see(const std::string& agent) const { return is_admin || agent == agent_id; }
};

[[nodiscard]] std::optional<Bearer> find_bearer(const State& state, std::string_view token);
[[nodiscard]] std::vector<Bearer> list_bearers(const State& state);

// The rest are called within State::change.

/// Returns the token.
[[nodiscard]] std::string create_token(State& state, const std::string& agent_id, bool is_admin);
/// By the token, its id, or its agent's, which takes all of that agent's. Returns their ids.
[[nodiscard]] Strings revoke_tokens(State& state, const std::string& name);

} // namespace agtsbx
