#pragma once

#include "server/mcp/tool_set.h"

namespace agtsbx {

/// Speaks the Model Context Protocol on standard input and output, until the input ends or a signal says to.
void serve_mcp(ToolSet& tools);

} // namespace agtsbx
