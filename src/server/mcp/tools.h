#pragma once

#include "base/json.h"

namespace agtsbx {

/// What tools/list answers.
[[nodiscard]] Json mcp_tools();

/// A call's arguments as a submission's body. Nothing if there is no such tool. Throws InputError.
[[nodiscard]] std::optional<Json> submission_for_tool(const std::string& name, const Json& arguments);

/// A run's result as a tool's, with a text from which a model can correct itself.
[[nodiscard]] Json tool_result(const Json& result);
[[nodiscard]] Json tool_error(const std::string& message);

} // namespace agtsbx
