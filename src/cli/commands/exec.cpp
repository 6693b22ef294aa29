#include "base/paths.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/live_sandbox.h"
#include "cli/parser/run_options.h"
#include "live/client/attached_command.h"
#include "plan/named_paths.h"
#include "policy/options/parsers.h"
#include "policy/options/table.h"
#include "run/host_files.h"
#include "sandbox/supervisor/signals.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

constexpr std::string_view exec_notes =
    R"(Runs one command in a live sandbox that `agtsbx start` has made. Streams, signals and the exit status are as for a run.
)";

struct ExecCommand : CliCommand {
    RunArguments given; ///< For its job and its reporting.
    CommandRequest request;
    std::vector<VariableRequest> variables;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("NAME"), Term::options("[OPTIONS]"),
                            Term::command_after_dashes("COMMAND [ARG...]")}},
                          {{Term::operand("NAME"), Term::options("[OPTIONS] -c 'SHELL COMMANDS'")}},
                          {{Term::operand("NAME"), Term::options("[OPTIONS] --code FILE [-- ARG...]")}}},
                .notes = exec_notes};
    }

    std::vector<OptionGroup> options() override {
        return {job_options(given.request.job),
                {"The command",
                 {{"env", 'e', "NAME[=VALUE]", "passes or sets a variable; 'PREFIX_*' passes several",
                   [&](Text text) { variables.push_back(parse_variable(text)); }},
                  {"workdir", 0, "DIR", "where it starts, inside", set(request.workdir), value_is::folder()},
                  {"timeout", 0, "TIME", "wall time; no more than the sandbox's, unless it is detached",
                   [&](Text text) { request.timeout_ms = parse_limit(limit_kinds().front(), text); }},
                  {"context", 0, "NAME", "keeps the shell or the interpreter for the next command",
                   [&](Text text) { request.context = parse_name(text); }},
                  {"detach", 0, "", "prints its id for `logs` and `kill`, and leaves it running",
                   turn_on(request.detaches)}}},
                reporting_options_named(
                    given, "json result summary output-file fail-on-denial quiet log-level help")};
    }

    /// Those of a run are known, so that the refusal can say where they belong.
    std::vector<OptionGroup> options_with_refusals() {
        std::vector<OptionGroup> groups = options();
        OptionGroup& refused = groups.emplace_back();
        for (const OptionRow& row : option_table()) {
            if (!row.name.empty() && !contains(split("env workdir timeout"), row.name)) {
                refused.options.push_back(
                    {std::string(row.name),
                     row.letter,
                     std::string(row.placeholder),
                     "",
                     [](Text /*value*/) {
                         throw InputError("it would change the sandbox, so give it to `agtsbx start`");
                     },
                     {.may_be_empty = true}});
            }
        }
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (parsed.complaint) {
            parsed.complaint = parse_arguments(arguments, options_with_refusals(), false).complaint;
        } else if (given.help) {
            print_help(name);
            return 0;
        }
        std::optional<NamedSandbox> sandbox;
        AttachedEnd attached;
        try {
            if (parsed.complaint) {
                throw Error(*parsed.complaint);
            }
            take_job(parsed);
            sandbox.emplace(parsed.operands.front());
            complete_from(*sandbox);
            std::ignore = open_for(given.reporting.result_file, "--result", sandbox);
            if (const std::optional<int> status =
                    request.detaches ? detach(*sandbox, attached) : std::nullopt) {
                return *status;
            }
            if (!request.detaches) {
                const Fd copy = open_for(given.reporting.output_file, "--output-file", sandbox);
                attached = run_attached(sandbox->state_folder, sandbox->record, request, copy.get());
            }
        } catch (const Error& error) {
            Result refused;
            refused.started_at = std::chrono::system_clock::now();
            refused.command = request.job.arguments;
            refused.ending = ending_for(error);
            attached = {
                {refused.ending, result_json(refused, given.json)}, false, refused.ending.signal == SIGINT};
        }
        return report(attached, sandbox);
    }

    void take_job(const ParsedArguments& parsed) {
        Job& job = request.job = given.request.job;
        if (parsed.operands.empty()) {
            throw InputError("exec needs the name of a live sandbox; see agtsbx exec --help");
        }
        if (parsed.operands.size() > 1 && !job.shell_string && !job.code_file) {
            throw InputError("write the command after --: agtsbx exec {} -- {}",
                             command_line({parsed.operands[0]}), command_line({parsed.operands[1]}));
        }
        job.arguments.assign(parsed.operands.begin() + 1, parsed.operands.end());
        append(job.arguments, parsed.after_dashes);
        job = completed(job);
        const Reporting& reporting = given.reporting;
        if (request.detaches && (reporting.result_file || reporting.output_file || given.summary)) {
            throw InputError("a detached command reports later: `agtsbx logs` gives its output, and with "
                             "--result its result");
        }
        request.captures_output = given.json;
        request.wants_json = given.json || reporting.result_file;
        request.wants_summary = given.summary;
        request.is_quiet = given.log_level == LogLevel::error;
        request.fails_on_denial = reporting.fail_on_denial;
    }

    void take_code(const std::string& file, const NamedSandbox& sandbox) {
        constexpr std::size_t largest_code = 16 * mib;
        Fd source;
        std::string path = file;
        if (file != "-") {
            const Resolution resolution =
                resolve_named(file, "--code", PathUse::run, sandbox.writable_places(), sandbox.host);
            const bool is_descriptor = first_link_within(resolution, {"/proc"}) != nullptr;
            path = is_descriptor ? "-" : resolution.path;
            // A command that runs now could make a link of any folder on the way.
            source = is_descriptor ? Fd(open(file.c_str(), O_RDONLY | O_CLOEXEC))
                                   : open_without_links(path, O_RDONLY | O_NONBLOCK);
            if (!source || S_ISDIR(status_of(source.get()).st_mode)) {
                throw InputError("cannot read --code {}: {}", file, describe_errno(source ? EISDIR : errno));
            }
        }
        std::string code = read_up_to(source ? source.get() : STDIN_FILENO, largest_code + 1);
        if (code.size() > largest_code) {
            throw InputError("--code {} is too large: the limit is {} MiB", file, largest_code / mib);
        }
        request.job.code = std::move(code);
        request.job.code_file = path;
    }

    /// Reads the code and the variables that the caller names.
    void complete_from(const NamedSandbox& sandbox) {
        if (request.job.code_file) {
            take_code(*request.job.code_file, sandbox);
        }
        for (const auto& [pattern, value] : variables) {
            for (const auto& [name, own_value] :
                 value ? Environment{{pattern, *value}} : sandbox.host.environment) {
                if (name == pattern ||
                    (pattern.ends_with('*') && name.starts_with(pattern.substr(0, pattern.size() - 1)))) {
                    request.variables[name] = own_value;
                }
            }
        }
    }

    static Fd open_for(const std::optional<std::string>& path, std::string_view option,
                       const std::optional<NamedSandbox>& sandbox) {
        return !path ? Fd()
                     : open_output_file(*path, option, sandbox ? sandbox->writable_places() : Request(),
                                        sandbox ? sandbox->host : inspect_host())
                           .file;
    }

    /// Nothing if the command is refused, and `refusal` then has why.
    std::optional<int> detach(const NamedSandbox& sandbox, AttachedEnd& refusal) const {
        SandboxCall call = sandbox.call(exec_request(request));
        const Packet& done = call.wait();
        if (std::optional<CommandEnd> end = command_end_in(done)) {
            refusal.end = std::move(*end);
            return std::nullopt;
        }
        print(given.json ? to_line({{"command_id", done.text("id")}}) : done.text("id") + "\n");
        return 0;
    }

    [[nodiscard]] int report(const AttachedEnd& attached, const std::optional<NamedSandbox>& sandbox) const {
        const int status = report_attached_end(attached, Log(given.log_level));
        std::ignore = write_all(STDERR_FILENO, attached.end.summary);
        // Opened anew, because the command may have been able to write or replace the file.
        if (const Fd file = open_for(given.reporting.result_file, "--result", sandbox)) {
            check(write_all(file.get(), attached.end.json) ? 0 : -1, "write --result");
        }
        print(given.json ? attached.end.json : "");
        if (attached.was_interrupted) {
            die_of_interrupt();
        }
        return status;
    }
};

constexpr std::string_view logs_notes =
    R"(Prints the output of detached commands, and of what other commands left running: of all, or of the one with that id.
The newest MiB of each is kept.
)";

struct LogsCommand : CliCommand {
    bool follows = false;
    std::optional<std::string> result_file;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("NAME"), Term::optional("COMMAND"), Term::options("[--follow]")}}},
                .notes = logs_notes,
                .starts_beside_title = true};
    }

    std::vector<OptionGroup> options() override {
        return {{"Options",
                 {{"follow", 'f', "", "goes on until the command, or else the sandbox, has ended",
                   turn_on(follows)},
                  {"result", 0, "FILE", "writes a detached command's result as JSON, if it has ended",
                   set(result_file), value_is::file()},
                  help_option()}}};
    }

    int run(std::string_view name, const Strings& arguments) override {
        const ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        if (wants_help()) {
            print_help(name);
            return 0;
        }
        const Strings& operands = parsed.operands;
        const std::optional<std::string> of_id =
            operands.size() == 1 ? sandbox_of_command(operands[0]) : std::nullopt;
        const std::string id = of_id || operands.size() == 2 ? operands.back() : "";
        if (operands.empty() || operands.size() > 2 || !parsed.after_dashes.empty() ||
            (result_file && id.empty())) {
            throw InputError(
                "logs takes the name of a live sandbox, and perhaps a command's id, which --result needs");
        }
        const std::optional<NamedSandbox> sandbox(std::in_place, of_id.value_or(operands[0]));
        SandboxCall call = sandbox->call(logs_request(id, follows));
        const Packet& done = call.wait([](const Packet& piece) {
            check(write_all(piece.number("stream") == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO,
                            piece.text("bytes"))
                      ? 0
                      : -1,
                  "write the logs");
        });
        if (done.number("skipped") > 0) {
            Log().warning(fmt::format("{} older bytes are no longer kept", done.number("skipped")));
        }
        if (const Fd file = ExecCommand::open_for(result_file, "--result", sandbox)) {
            check(write_all(file.get(), done.text("json")) ? 0 : -1, "write --result");
        }
        return 0;
    }
};

} // namespace

constexpr Subcommand exec_subcommand = {"exec", "runs a command in a live sandbox",
                                        make_command<ExecCommand>};
constexpr Subcommand logs_subcommand = {"logs", "prints the output of a live sandbox's background commands",
                                        make_command<LogsCommand>};

} // namespace agtsbx
