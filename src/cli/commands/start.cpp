#include "base/json.h"
#include "cli/commands/commands.h"
#include "cli/live_sandbox.h"
#include "cli/views/preview.h"
#include "live/client/attached_command.h"
#include "run/live_start.h"

namespace agtsbx {
namespace {

constexpr std::string_view start_notes =
    R"(Starts a live sandbox, which keeps its processes, /tmp, HOME and loopback from one command to the next, and prints
its name. `agtsbx exec NAME` runs commands in it, and `agtsbx stop NAME` ends it. --timeout bounds each command.
)";

struct StartCommand : CliCommand {
    RunArguments given;
    LiveOptions live;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::optional("NAME"), Term::options("[OPTIONS]")}}},
                .notes = start_notes,
                .starts_beside_title = true};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = sandbox_options(given.request);
        groups.push_back(
            reporting_options_named(given, "dry-run json result log-dir trace quiet log-level debug help"));
        groups.insert(groups.begin(),
                      {"Live sandbox",
                       {{"stop-with", 0, "PID",
                         "stops the sandbox when that process ends, such as a script's $$", [&](Text text) {
                             const std::uint64_t pid = parse_count(text);
                             if (pid == 0 || pid > INT_MAX) {
                                 throw InputError("{} is no process id", quote(text));
                             }
                             live.owner = static_cast<pid_t>(pid);
                         }}}});
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (given.help && !parsed.complaint) {
            print_help(name);
            return 0;
        }
        const Strings operands = std::exchange(parsed.operands, {});
        try {
            if (operands.size() > 1 || !parsed.after_dashes.empty()) {
                throw InputError(
                    "start takes a name and options, and no command; run that with `agtsbx exec`");
            }
            given.request.live_name = operands.empty() ? new_sandbox_name() : parse_name(operands.front());
        } catch (const Error& error) {
            parsed.complaint = parsed.complaint.value_or(error); // So that --result and --json tell of it.
        }
        complete_request(given.request, parsed);
        if (given.dry_run) {
            return preview_and_report(given, parsed);
        }
        const LiveStart start =
            start_live_sandbox(given.request, given.reporting, Log(given.log_level), live, parsed.complaint);
        if (!start.sandbox) {
            print(given.json ? start.result_json : "");
            return start.ending.exit_code;
        }
        const SandboxRecord& record = *start.sandbox;
        print(given.json ? to_line({{"name", record.name},
                                    {"run_id", record.run_id},
                                    {"agent_id", record.agent_id},
                                    {"workdir", record.start_folder}})
                         : record.name + "\n");
        return 0;
    }
};

constexpr std::string_view shell_notes = R"(The shell has no timeout unless --timeout gives one.
)";

struct ShellCommand : CliCommand {
    RunArguments given;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("NAME"), Term::options("[--timeout TIME]")},
                           "a shell in that live sandbox"},
                          {{Term::options("[OPTIONS]")}, "a shell in a new sandbox, which ends with it"}},
                .notes = shell_notes};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = sandbox_options(given.request);
        groups.push_back(reporting_options_named(given, "result log-dir trace quiet log-level help"));
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        std::vector<OptionGroup> groups = options();
        std::optional<std::string> for_new_sandbox;
        for (OptionGroup& group : groups) {
            for (Option& option : group.options) {
                option.take = [&, take = option.take, its_name = option.name](Text text) {
                    for_new_sandbox =
                        contains(split("timeout quiet log-level"), its_name) ? for_new_sandbox : its_name;
                    take(text);
                };
            }
        }
        ParsedArguments parsed = parse_arguments(arguments, groups, false);
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        if (given.help) {
            print_help(name);
            return 0;
        }
        const Strings operands = std::exchange(parsed.operands, {});
        if (operands.size() > 1 || !parsed.after_dashes.empty()) {
            throw InputError("shell takes a name or options, and no command; run that with `agtsbx exec`");
        }
        if (operands.empty()) {
            complete_request(given.request, parsed);
            return run_in_new_sandbox();
        }
        if (for_new_sandbox) {
            throw InputError("--{} is for a new sandbox, and {} has been started already", *for_new_sandbox,
                             quote(operands.front()));
        }
        return run_shell_in(NamedSandbox(operands.front()));
    }

    int run_in_new_sandbox() {
        given.request.live_name = new_sandbox_name();
        const LiveStart start =
            start_live_sandbox(given.request, given.reporting, Log(given.log_level), {.owner = getpid()});
        if (!start.sandbox) {
            return start.ending.exit_code;
        }
        const NamedSandbox sandbox(start.sandbox->name);
        const int status = run_shell_in(sandbox);
        try {
            const int stop_status = stop_sandbox(sandbox, false);
            return status != 0 ? status : stop_status;
        } catch (const Error&) {
            return status; // It has ended by itself, which the shell was told.
        }
    }

    [[nodiscard]] int run_shell_in(const NamedSandbox& sandbox) const {
        CommandRequest request;
        request.is_interactive_shell = true;
        request.is_quiet = given.log_level == LogLevel::error;
        for (const auto& [kind, value] : given.request.limits) {
            request.timeout_ms =
                kind->member == &Limits::timeout_ms ? std::optional(value) : request.timeout_ms;
        }
        return report_attached_end(run_attached(sandbox.state_folder, sandbox.record, request, -1),
                                   Log(given.log_level));
    }
};

constexpr std::string_view stop_notes =
    R"(Sends TERM to all that runs in a live sandbox, and KILL a second later. It returns once the summary is written.
With --json it prints the sandbox's result.
)";

struct StopCommand : SimpleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("NAME")}}}, .notes = stop_notes, .starts_beside_title = true};
    }

    int act(const SubcommandArguments& arguments) override {
        if (arguments.operands.size() != 1) {
            throw InputError("stop takes the name of one live sandbox; `agtsbx ps` lists them");
        }
        return stop_sandbox(NamedSandbox(arguments.operands.front()), arguments.json);
    }
};

} // namespace

constexpr Subcommand start_subcommand = {"start", "starts a live sandbox, which takes many commands",
                                         make_command<StartCommand>};
constexpr Subcommand shell_subcommand = {"shell", "an interactive shell in a sandbox",
                                         make_command<ShellCommand>};
constexpr Subcommand stop_subcommand = {"stop", "ends a live sandbox", make_command<StopCommand>};

} // namespace agtsbx
