#pragma once

#include "server/mcp/live/live_call.h"

namespace agtsbx {

/// read_file, write_file, edit_file and list_files. Each has the rights of a command in the sandbox.
[[nodiscard]] std::vector<LiveTool> live_file_tools();

} // namespace agtsbx
