#include "cli/commands.h"
#include "cli/run_options.h"
#include "report/preview.h"
#include "run/rehearsal.h"
#include "sandbox/signals.h"
#include "store/result_json.h"
#include "store/summary.h"

#include <tuple>

namespace agtsbx {
namespace {

constexpr std::string_view run_usage = R"(Runs a command that you do not fully trust in a sandbox.

Usage:
  agtsbx [run] [OPTIONS] -- COMMAND [ARG...]
  agtsbx [run] [OPTIONS] -c 'SHELL COMMANDS'
  agtsbx [run] [OPTIONS] --code FILE [-- ARG...]
  agtsbx SUBCOMMAND [--help]
  agtsbx --version
)";

constexpr std::string_view exit_statuses = R"(
Exit status: the command's own; 124 timed out; 125 not run; 126 denied; 127 not found; 137 killed.
See agtsbx(1) and agtsbx-profile(5).
)";

} // namespace

int run_command(const Strings& arguments) {
    RunArguments run;
    const std::vector<OptionGroup> options = run_options(run);
    ParsedArguments parsed = parse_arguments(arguments, options, true);
    if (run.help && !parsed.complaint) {
        print(fmt::format("{}{}{}{}", run_usage, describe_subcommands(), describe_options(options),
                          exit_statuses));
        return 0;
    }
    complete_request(run.request, parsed);

    if (run.dry_run) {
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        const Preview preview = preview_request(run.request, run.reporting);
        print(run.json ? preview_json(preview) : preview_page(preview));
        return 0;
    }

    run.reporting.capture_output = run.json;
    const Result result = run_request(run.request, run.reporting, Log(run.log_level), parsed.complaint);
    if (run.summary && !result.log_file.empty()) {
        std::ignore = write_all(STDERR_FILENO, join(summary_block(result), "\n") + "\n");
    }
    if (run.json) {
        print(result_json(result, true));
    }
    if (result.interrupted) {
        die_of_interrupt();
    }
    return result.ending.exit_code;
}

} // namespace agtsbx
