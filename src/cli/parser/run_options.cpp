#include "cli/parser/run_options.h"

#include "base/escape.h"
#include "policy/options/table.h"

namespace agtsbx {
namespace {

constexpr std::string_view log_level_words = "error warning info debug";

OptionGroup reporting_options(RunArguments& arguments) {
    Reporting& reporting = arguments.reporting;
    return {"Reporting",
            {
                {"dry-run", 0, "", "prints the plan, and runs nothing", turn_on(arguments.dry_run)},
                {"json", 0, "", "prints the result, with the output in it, or the plan, as JSON",
                 turn_on(arguments.json)},
                {"result",
                 0,
                 "FILE",
                 "writes the result as JSON",
                 set(reporting.result_file),
                 {.names = ValueHints::Names::file}},
                {"summary", 0, "", "also prints the summary", turn_on(arguments.summary)},
                {"output-file",
                 0,
                 "FILE",
                 "also copies the command's output to a file",
                 set(reporting.output_file),
                 {.names = ValueHints::Names::file}},
                {"log-dir",
                 0,
                 "DIR",
                 "where the summary goes (also $AGTSBX_LOG_DIR)",
                 set(reporting.log_folder),
                 {.names = ValueHints::Names::folder}},
                {"trace", 0, "", "records the files that the policy kept out of reach",
                 [&](Text /*none*/) { arguments.request.tracing = Tracing::failures; }},
                {"fail-on-denial", 0, "", "exits with 126 if anything was denied",
                 turn_on(reporting.fail_on_denial)},
                quiet_option(arguments.log_level),
                log_level_option(arguments.log_level),
                {"debug", 0, "", "also prints the time of each step",
                 [&](Text /*none*/) { arguments.log_level = LogLevel::debug; }},
                {"help", 'h', "", "prints this text", turn_on(arguments.help)},
            }};
}

} // namespace

OptionGroup reporting_options_named(RunArguments& arguments, std::string_view names) {
    OptionGroup group = reporting_options(arguments);
    std::erase_if(group.options,
                  [wanted = split(names)](const Option& option) { return !contains(wanted, option.name); });
    return group;
}

Option quiet_option(LogLevel& level) {
    return {"quiet", 'q', "", "says nothing but errors", [&](Text /*none*/) { level = LogLevel::error; }};
}

Option log_level_option(LogLevel& level) {
    return {"log-level",
            0,
            "LEVEL",
            "error, warning (the default), info or debug",
            [&](Text text) {
                level = static_cast<LogLevel>(
                    parse_choice(lowercase(text) == "warn" ? "warning" : text, log_level_words));
            },
            {.choices = split(log_level_words)}};
}

OptionGroup job_options(Job& job) {
    return {"What to run",
            {
                {"",
                 'c',
                 "STRING",
                 "shell commands, run by bash (else sh) inside the sandbox",
                 set(job.shell_string),
                 {.may_be_empty = true}},
                {"code",
                 0,
                 "FILE",
                 "a source file; - reads standard input",
                 set(job.code_file),
                 {.names = ValueHints::Names::file}},
                {"language",
                 0,
                 "NAME",
                 "python, node, bash, go or rust, if the extension does not tell",
                 [&](Text text) { job.language = parse_language(text); },
                 {.choices = split(enum_words<Language>)}},
            }};
}

std::vector<OptionGroup> sandbox_options(Request& request) {
    std::vector<OptionGroup> groups;
    for (const OptionRow& row : option_table()) {
        if (row.name.empty()) {
            continue;
        }
        if (groups.empty() || groups.back().title != row.section) {
            groups.push_back({std::string(row.section), {}});
        }
        groups.back().options.push_back(
            {std::string(row.name), row.letter, std::string(row.placeholder), std::string(row.help),
             [&row, &request](Text text) { row.take(request, text); }, row.all_hints()});
    }
    return groups;
}

void complete_request(Request& request, ParsedArguments& parsed) {
    request.job.arguments = parsed.after_dashes;
    if (request.job.shell_string || request.job.code_file) {
        request.job.arguments.insert(request.job.arguments.begin(), parsed.operands.begin(),
                                     parsed.operands.end());
    } else if (!parsed.operands.empty() && !parsed.complaint) {
        // Without the dashes, a later version's subcommand could take the place of someone's command.
        parsed.complaint =
            InputError("{} is no subcommand or option; to run it, put it after --: agtsbx -- {}",
                       quote(parsed.operands.front()), command_line({parsed.operands.front()}));
    }
    if (const char* name = std::getenv("AGTSBX_PROFILE"); name != nullptr && *name != 0 && !request.profile) {
        request.profile = {name, "$AGTSBX_PROFILE"};
    }
}

std::vector<OptionGroup> run_options(RunArguments& arguments) {
    std::vector<OptionGroup> groups = {job_options(arguments.request.job)};
    append(groups, sandbox_options(arguments.request));
    groups.push_back(reporting_options(arguments));
    return groups;
}

} // namespace agtsbx
