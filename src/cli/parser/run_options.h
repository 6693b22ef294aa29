#pragma once

#include "cli/parser/options.h"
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

// Options are bound to what they fill in, which must outlive them.
[[nodiscard]] std::vector<OptionGroup> run_options(RunArguments& arguments);
[[nodiscard]] OptionGroup job_options(Job& job);
/// Those of a run's reporting options that have these names, which are separated by spaces.
[[nodiscard]] OptionGroup reporting_options_named(RunArguments& arguments, std::string_view names);
[[nodiscard]] Option quiet_option(LogLevel& level);
[[nodiscard]] Option log_level_option(LogLevel& level);
/// Those that say what a command may do. They are declared in policy/options/table.cpp.
[[nodiscard]] std::vector<OptionGroup> sandbox_options(Request& request);

/// Adds the command, and what the environment says. A stray operand becomes the complaint.
void complete_request(Request& request, ParsedArguments& parsed);

} // namespace agtsbx
