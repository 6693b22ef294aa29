#pragma once

#include "server/mcp/live/kept_sandbox.h"
#include "server/mcp/tool_set.h"

namespace agtsbx {

/// The tools of `mcp --keep` and `mcp --sandbox`, whose calls all go to that one sandbox.
[[nodiscard]] std::unique_ptr<ToolSet> make_live_tools(KeptSandbox& sandbox);

} // namespace agtsbx
