#pragma once

// How agents share the server's one thread and its connections.

#include "base/clock.h"

#include <optional>
#include <string_view>
#include <vector>

namespace agtsbx {

/// How long an agent waits before its next request is handled, once its requests have taken `used` in a row.
/// The other agents have the server to themselves meanwhile.
[[nodiscard]] Clock::duration pause_after(Clock::duration used);

struct OpenConnection {
    std::string_view agent_id;  ///< Empty without a token. All of those count as one agent's.
    bool awaits_answer = false; ///< Closing it could end a run.
};

/// The index of the connection that makes room for a new one: of those that await no answer, the first of the
/// agent that has most connections. Nothing if all await one.
[[nodiscard]] std::optional<std::size_t> connection_to_close(const std::vector<OpenConnection>& connections);

} // namespace agtsbx
