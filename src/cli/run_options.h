#pragma once

#include "cli/options.h"
#include "run/pipeline.h"

namespace agtsbx {

/// Everything that the options of `agtsbx run` say.
struct RunArguments {
    Request request;
    Reporting reporting;
    LogLevel log_level = LogLevel::warning;
    bool dry_run = false;
    bool json = false;
    bool summary = false;
    bool help = false;
};

/// The options, bound to `arguments`, which must outlive them.
[[nodiscard]] std::vector<OptionGroup> run_options(RunArguments& arguments);

} // namespace agtsbx
