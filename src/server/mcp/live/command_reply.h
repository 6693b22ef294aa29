#pragma once

#include "server/mcp/live/exchange.h"

namespace agtsbx {

/// The output and notices that the exchange has gathered, which it then forgets, and how the command ended.
/// Without an end it says that the command still runs, and names the handle.
[[nodiscard]] Json take_command_reply(SandboxExchange& exchange, const std::optional<CommandEnd>& end,
                                      const std::string& handle);

} // namespace agtsbx
