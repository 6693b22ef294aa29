#pragma once

#include "server/mcp/tool_set.h"
#include "server/runner.h"

namespace agtsbx {

/// run_command and run_code, where each call is a run in a sandbox of its own.
[[nodiscard]] std::unique_ptr<ToolSet> make_run_tools(const ServerSetup& setup);

} // namespace agtsbx
