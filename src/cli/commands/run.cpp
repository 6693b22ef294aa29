#include "cli/commands/commands.h"
#include "cli/parser/run_options.h"
#include "cli/views/preview.h"
#include "explain/learning.h"
#include "plan/named_paths.h"
#include "report/preview.h"
#include "run/dry_run.h"
#include "run/preparation.h"
#include "sandbox/supervisor/signals.h"
#include "store/result_json.h"
#include "store/summary.h"

#include <memory>
#include <tuple>

namespace agtsbx {
namespace {

constexpr std::string_view introduction = "Runs a command that you do not fully trust in a sandbox.\n\n";

constexpr std::string_view other_calls = R"(  agtsbx SUBCOMMAND [--help]
  agtsbx --version
)";

constexpr std::string_view exit_statuses = R"(
Exit status: the command's own; 124 timed out; 125 not run; 126 denied; 127 not found; 137 killed.
See agtsbx(1) and agtsbx-profile(5).
)";

int run_and_report(RunArguments& run, const ParsedArguments& parsed) {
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

/// Has the run write its profile to `output`.
void arrange_learning(RunArguments& run, const std::optional<std::string>& output) {
    if (!output) {
        throw InputError("learn needs -o FILE; see agtsbx learn --help");
    }
    const Host host = inspect_host(run.reporting.log_folder);
    const std::string file = resolve_named(*output, "-o", PathUse::write, run.request, host).path;
    run.request.tracing = Tracing::all;
    run.request.protected_files.push_back(file);
    run.reporting.on_footprint = [profile = std::make_shared<LearnedProfile>(file, host), name = *output,
                                  level = run.log_level](const PlannedRun& planned,
                                                         const Footprint& footprint, const Result& result) {
        profile->take(planned, needs_of(planned, footprint, result), result);
        profile->save();
        Log(level).warning(fmt::format("wrote {0}; read it, and use it with --profile {1}", name,
                                       command_line({names_profile_file(name) ? name : "./" + name})));
    };
}

struct RunCommand : CliCommand {
    RunArguments given;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::options("[OPTIONS]"), Term::command_after_dashes("COMMAND [ARG...]")}},
                          {{Term::options("[OPTIONS] -c 'SHELL COMMANDS'")}},
                          {{Term::options("[OPTIONS] --code FILE [-- ARG...]")}}},
                .shown_names = {"[run]"}};
    }

    std::vector<OptionGroup> options() override { return run_options(given); }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), true);
        if (given.help && !parsed.complaint) {
            print(fmt::format("{}{}{}{}{}{}", introduction, describe_usage(name, usage()), other_calls,
                              describe_subcommands(), describe_options(options()), exit_statuses));
            return 0;
        }
        complete_request(given.request, parsed);

        return given.dry_run ? preview_and_report(given, parsed) : run_and_report(given, parsed);
    }
};

constexpr std::string_view learn_notes =
    R"(Runs the command in a sandbox under those options, and writes the tightest profile under which it works.
If the file is there, the two are merged. What was denied is only suggested, in comments.
)";

struct LearnCommand : CliCommand {
    RunArguments given;
    std::optional<std::string> output;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::options("[OPTIONS] -o FILE"), Term::command_after_dashes("COMMAND [ARG...]")}}},
            .notes = learn_notes,
            .starts_beside_title = true};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = run_options(given);
        for (OptionGroup& group : groups) {
            std::erase_if(group.options, [](const Option& option) { return option.name == "dry-run"; });
        }
        groups.insert(groups.begin(), {"Learning",
                                       {{"output", 'o', "FILE", "the profile to write, or to merge with",
                                         set(output), value_is::file()}}});
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), true);
        if (given.help && !parsed.complaint) {
            print_help(name);
            return 0;
        }
        complete_request(given.request, parsed);
        try {
            if (!parsed.complaint) {
                arrange_learning(given, output);
            }
        } catch (const Error& error) {
            parsed.complaint = error; // So that --result and --json tell of it.
        }
        return run_and_report(given, parsed);
    }
};

} // namespace

constexpr Subcommand run_subcommand = {"run", "runs a command in a sandbox", make_command<RunCommand>};
constexpr Subcommand learn_subcommand = {"learn", "writes the tightest profile under which a command works",
                                         make_command<LearnCommand>};

} // namespace agtsbx
