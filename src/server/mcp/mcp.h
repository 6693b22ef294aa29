#pragma once

#include "server/runner.h"

namespace agtsbx {

/// Speaks the Model Context Protocol on standard input and output, until the input ends or a signal says to.
void serve_mcp(const ServerSetup& setup);

} // namespace agtsbx
