#pragma once

#include "server/mcp/live/live_call.h"

namespace agtsbx {

/// run_command, run_code, read_command and kill_command.
[[nodiscard]] std::vector<LiveTool> live_command_tools();

} // namespace agtsbx
