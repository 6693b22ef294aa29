#pragma once

#include "cli/parser/run_options.h"

namespace agtsbx {

/// Prints what --dry-run shows, or why the request is refused. Returns the exit status.
[[nodiscard]] int preview_and_report(const RunArguments& run, const ParsedArguments& parsed);

} // namespace agtsbx
