#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/parser/run_options.h"
#include "run/dry_run.h"
#include "run/live_start.h"
#include "sandbox/limits/cgroup.h"
#include "server/api/api.h"
#include "server/http/listener.h"
#include "server/mcp/live/live_tools.h"
#include "server/mcp/mcp.h"
#include "server/mcp/run_tools.h"
#include "server/submission.h"

namespace agtsbx {
namespace {

struct ServerArguments {
    Request ceiling;
    Reporting reporting;
    ListenAddress address;
    bool has_tcp_option = false;
    Milliseconds grace = std::chrono::seconds(25);
    std::size_t sandboxes_per_agent = 0;
    LogLevel log_level = LogLevel::warning;
};

std::size_t parse_sandbox_count(std::string_view text) {
    constexpr std::uint64_t most = 10'000;
    const std::uint64_t count = parse_count(text);
    if (count == 0 || count > most) {
        throw InputError("{} is out of range: give 1 to {}", quote(text), most);
    }
    return count;
}

OptionGroup listening_options(ServerArguments& server) {
    return {"Server",
            {{"host", 0, "ADDRESS", "the address to listen on (default: 127.0.0.1)",
              [&](Text text) {
                  server.address.host = text;
                  server.has_tcp_option = true;
              }},
             {"port", 0, "PORT", "the port (default: 8000; 0 takes a free one)",
              [&](Text text) {
                  server.address.port = text == "0" ? 0 : parse_port(text);
                  server.has_tcp_option = true;
              }},
             {"socket", 0, "PATH", "a Unix socket in their place", set(server.address.socket_path),
              value_is::file()},
             {"drain-timeout", 0, "TIME", "how long runs get to end after SIGTERM (default: 25)",
              [&](Text text) { server.grace = Milliseconds(parse_period(text)); }},
             {"sandboxes", 0, "N", "offers live sandboxes, up to N for each agent",
              [&](Text text) { server.sandboxes_per_agent = parse_sandbox_count(text); }}}};
}

/// What `serve` and `mcp` have in common.
struct ServerCommand : CliCommand {
    ServerArguments server;

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = sandbox_options(server.ceiling);
        groups.push_back({"Reporting",
                          {{"log-dir", 0, "DIR", "where the summaries go (also $AGTSBX_LOG_DIR)",
                            set(server.reporting.log_folder), value_is::folder()},
                           quiet_option(server.log_level),
                           log_level_option(server.log_level),
                           help_option()}});
        return groups;
    }

    /// Prints the help if that is asked for.
    void parse(std::string_view name, const Strings& arguments) {
        ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        if (!parsed.operands.empty() || !parsed.after_dashes.empty()) {
            throw InputError("{} takes options and no command; its clients bring those", name);
        }
        if (wants_help()) {
            print_help(name);
        }
        complete_request(server.ceiling, parsed);
    }
};

/// A mistake in the options shows now, and not with each request.
ServerSetup prepare_server(const std::string& name, const Strings& arguments, const ServerArguments& server,
                           const Host& host) {
    Request sample = server.ceiling;
    sample.job.arguments = {"true"};
    // Where an agent's score decides, the options have to suit a trusted one.
    if ((name == "serve" || sample.agent_id) && !sample.level && !sample.profile && !sample.score &&
        !sample.ring) {
        sample.ring = Ring::privileged;
    }
    for (const std::string& notice : preview_request(sample, server.reporting).plan.notices) {
        Log(server.log_level).warning(notice);
    }
    make_room_for_runs_cgroups();
    ServerSetup setup{{name}, make_state_folder(host)};
    append(setup.arguments, arguments);
    return setup;
}

constexpr std::string_view serve_notes =
    R"(Serves the REST API, the audit page and /metrics. Clients need a token from `agtsbx token create`.
The options are those of each run, and a request can only narrow them.
)";

struct ServeCommand : ServerCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::options("[OPTIONS]")}}}, .notes = serve_notes, .starts_beside_title = true};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = ServerCommand::options();
        groups.insert(groups.begin(), listening_options(server));
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        parse(name, arguments);
        if (wants_help()) {
            return 0;
        }
        if (server.ceiling.agent_id) {
            throw InputError("--agent-id does not go with serve: each token names its agent");
        }
        if (server.ceiling.is_staged()) {
            throw InputError(
                "--stage and --session hold one agent's writes, so they go with mcp, and not with serve");
        }
        if (server.address.socket_path && server.has_tcp_option) {
            throw InputError("--socket takes the place of --host and --port; give one");
        }
        Host host = inspect_host(server.reporting.log_folder);
        load_config(host, server.ceiling.config_file);
        if (server.sandboxes_per_agent > 0) {
            server.ceiling.live_name = "sample"; // So the options are checked for a live sandbox.
        }
        ServerSetup setup = prepare_server("serve", arguments, server, host);
        setup.sandboxes_per_agent = server.sandboxes_per_agent;
        State state(host, trace_id_from(host.environment));
        Listener listener = listen_at(server.address);
        const Log log(server.log_level);
        log.warning(
            fmt::format("listening on {}{}", listener.url,
                        listener.is_local ? "" : ", without TLS: tokens cross the network in the clear"));
        Api(std::move(listener.socket), state, setup, log).serve(server.grace);
        if (server.address.socket_path) {
            unlink(server.address.socket_path->c_str());
        }
        return 0;
    }
};

constexpr std::string_view mcp_notes =
    R"(Serves the tools run_command and run_code by the Model Context Protocol, on standard input and output.
The options are those of each run, and a request can only narrow them.
With --keep or --sandbox all calls share a live sandbox, and there are tools for files and background commands.
)";

struct McpCommand : ServerCommand {
    bool keeps = false;
    std::optional<std::string> sandbox_name;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::options("[OPTIONS]")}}}, .notes = mcp_notes, .starts_beside_title = true};
    }

    Option sandbox_option() {
        return {"sandbox", 0, "NAME", "uses a live sandbox that `agtsbx start` has made",
                [this](Text text) { sandbox_name = parse_name(text); }};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = ServerCommand::options();
        groups.insert(groups.begin(),
                      {"Live sandbox",
                       {{"keep", 0, "", "keeps one sandbox for as long as the server runs", turn_on(keeps)},
                        sandbox_option()}});
        return groups;
    }

    void serve_named_sandbox(const Strings& arguments, const std::string& name, const Host& host) {
        const OptionGroup usable = {
            "", {sandbox_option(), quiet_option(server.log_level), log_level_option(server.log_level)}};
        if (parse_arguments(arguments, {usable}, false).complaint) {
            throw InputError(
                "--sandbox goes only with --quiet and --log-level: the sandbox has the options that "
                "`agtsbx start` gave it");
        }
        KeptSandbox sandbox(make_state_folder(host), name);
        std::ignore = sandbox.find(); // A wrong name shows now.
        serve_mcp(*make_live_tools(sandbox));
    }

    void serve_own_sandbox(const Strings& arguments, const Host& host) {
        server.ceiling.live_name = new_sandbox_name();
        const ServerSetup setup = prepare_server("mcp", arguments, server, host);
        KeptSandbox sandbox(setup.state_folder, KeptSandboxOptions{request_for(server.ceiling, {}),
                                                                   server.reporting, Log(server.log_level)});
        serve_mcp(*make_live_tools(sandbox));
    }

    int run(std::string_view name, const Strings& arguments) override {
        parse(name, arguments);
        if (wants_help()) {
            return 0;
        }
        const Host host = inspect_host(server.reporting.log_folder);
        if (sandbox_name) {
            serve_named_sandbox(arguments, *sandbox_name, host);
        } else if (keeps) {
            serve_own_sandbox(arguments, host);
        } else {
            const ServerSetup setup = prepare_server("mcp", arguments, server, host);
            serve_mcp(*make_run_tools(setup));
        }
        return 0;
    }
};

} // namespace

constexpr Subcommand serve_subcommand = {"serve", "the REST API, the audit page and metrics",
                                         make_command<ServeCommand>};
constexpr Subcommand mcp_subcommand = {"mcp", "tools for a model, by the Model Context Protocol",
                                       make_command<McpCommand>};

int runner_command(const Strings& arguments) {
    ServeCommand serve;
    McpCommand mcp;
    ServerCommand& command =
        arguments.at(0) == serve_subcommand.name ? static_cast<ServerCommand&>(serve) : mcp;
    command.parse(arguments.at(0), {arguments.begin() + 1, arguments.end()});
    const ServerArguments& server = command.server;
    return act_as_runner(server.ceiling, server.reporting, Log(server.log_level));
}

} // namespace agtsbx
