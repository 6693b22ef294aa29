#include "cli/parser/run_options.h"

#include "base/escape.h"
#include "model/actions.h"

namespace agtsbx {
namespace {

/// A path that exists is taken whole, so that one with a colon in its name can be given.
NamedPath parse_named_path(Text text, bool writable, const char* option) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string::npos || link_status_of(text)) {
        return {text, "", writable, option};
    }
    if (colon == 0 || colon + 1 == text.size()) {
        throw InputError("{} is not PATH or PATH:DEST", quote(text));
    }
    const std::string destination = text.substr(colon + 1);
    if (destination == "ro" || destination == "rw") {
        throw InputError("{} ends in a mode, which only --volume takes", quote(text));
    }
    return {text.substr(0, colon), destination, writable, option};
}

NamedPath parse_volume(Text text) {
    const bool has_mode = text.ends_with(":ro") || text.ends_with(":rw");
    NamedPath path = parse_named_path(has_mode ? text.substr(0, text.rfind(':')) : text,
                                      !text.ends_with(":ro"), "--volume");
    if (path.destination.empty()) {
        throw InputError("{} is not HOST:DEST or HOST:DEST:ro", quote(text));
    }
    return path;
}

VariableRequest parse_variable(Text text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
        return {parse_variable_name(text, true), std::nullopt};
    }
    return {parse_variable_name(text.substr(0, equals), false), text.substr(equals + 1)};
}

Strings comma_separated(Text text) {
    Strings items = split(text, ", ");
    if (items.empty()) {
        throw InputError("the list is empty");
    }
    return items;
}

OptionGroup policy_options(Request& request) {
    return {
        "Policy",
        {
            {"risk-level", 'r', "LEVEL", "low, medium (the default), high, or auto: by the score",
             [&](Text text) {
                 const std::size_t choice = parse_choice(text, "low medium high auto");
                 request.level_from_score = choice == 3;
                 request.level = choice == 3 ? std::nullopt : std::optional(static_cast<RiskLevel>(choice));
             }},
            {"profile", 0, "NAME|FILE", "a profile such as build, or your own (also $AGTSBX_PROFILE)",
             [&](Text text) {
                 request.profile = {text, "--profile"};
             }},
            {"trust-score", 0, "0..1", "picks the level and the ring",
             [&](Text text) { request.score = parse_score(text); }},
            {"consensus", 0, "", "with a score of 0.95 or more, gives ring 1", turn_on(request.consensus)},
            {"ring", 0, "1|2|3", "how far the agent is trusted; 3 is least",
             [&](Text text) { request.ring = parse_ring(text); }},
            {"agent-id", 0, "ID", "who is running this; it has a stored score, quotas and a record",
             [&](Text text) { request.agent_id = parse_agent_id(text); }},
            {"action", 0, "ID", "what the run is for, such as file.read or deploy.staging",
             [&](Text text) { request.action = parse_action_id(text); }},
            {"config", 0, "FILE", "quotas, actions, approvals and alerts (also $AGTSBX_CONFIG)",
             set(request.config_file)},
        }};
}

OptionGroup limit_options(Request& request) {
    const std::map<std::string_view, std::pair<const char*, const char*>> help = {
        {"timeout", {"TIME", "wall time, such as 90 or 5m"}},
        {"memory", {"SIZE", "memory of all processes together, such as 512m"}},
        {"cpu", {"SHARE", "processors' worth of time, such as 0.5"}},
        {"max-processes", {"N", "processes at once; threads are bounded apart"}},
        {"max-open-files", {"N", "open files of each process"}},
        {"tmp-size", {"SIZE", "/tmp, HOME and /dev/shm together; counts as memory"}},
        {"storage", {"SIZE", "what a stage, or an agent in a session, may hold"}},
        {"max-file-size", {"SIZE", "the largest file that may be written"}},
    };
    OptionGroup group{"Limits (each also takes 'unlimited')", {}};
    for (const LimitKind& kind : limit_kinds()) {
        const auto& [placeholder, text] = help.at(kind.option);
        group.options.push_back({std::string(kind.option), 0, placeholder, text, [&](Text value) {
                                     request.limits.push_back({&kind, parse_limit(kind, value)});
                                 }});
    }
    return group;
}

OptionGroup file_options(Request& request) {
    return {
        "Files",
        {
            {"workspace", 0, "DIR", "the project's folder (default: the current one)",
             set(request.workspace)},
            {"workspace-mode", 0, "MODE", "ro, rw, scratch (writes are thrown away) or none",
             [&](Text text) { request.workspace_mode = parse_enum<WorkspaceMode>(text); }},
            {"workdir", 0, "DIR", "where the command starts", set(request.workdir)},
            {"out", 0, "DIR", "gets the files that the command writes to $AGTSBX_OUT",
             set(request.out_folder)},
            {"home", 0, "NAME", "a HOME that is kept between runs, for caches",
             [&](Text text) { request.kept_home = parse_name(text); }},
            {"stage", 0, "NAME", "the workspace is writable, and the writes wait for `agtsbx stage commit`",
             [&](Text text) { request.stage = parse_name(text); }},
            {"session", 0, "NAME", "the same, in a workspace that several agents share",
             [&](Text text) { request.session = parse_name(text); }},
            {"ro", 0, "PATH[:DEST]", "shows a host path, read-only",
             [&](Text text) { request.paths.push_back(parse_named_path(text, false, "--ro")); }},
            {"rw", 0, "PATH[:DEST]", "shows a host path, writable",
             [&](Text text) { request.paths.push_back(parse_named_path(text, true, "--rw")); }},
            {"volume", 0, "HOST:DEST[:ro]", "the same, as Docker spells it",
             [&](Text text) { request.paths.push_back(parse_volume(text)); }},
            {"hide", 0, "GLOB", "makes matching paths impossible to open", add_to(request.hidden_patterns)},
            {"device", 0, "PATH", "passes a device, such as /dev/kvm or /dev/dri", add_to(request.devices)},
        }};
}

OptionGroup command_options(Request& request) {
    return {"Commands and environment",
            {
                {"deny", 0, "'NAME [ARG...]'", "denies a program, or one use of it",
                 [&](Text text) {
                     request.denied_commands.push_back(parse_command_rule(text, "commands.deny", "--deny"));
                 }},
                {"allow-command", 0, "NAME", "lifts a denial",
                 [&](Text text) {
                     request.allowed_commands.push_back(parse_command_rule(text, "", "--allow-command"));
                 }},
                {"only", 0, "NAME,...", "no other program can be run",
                 [&](Text text) {
                     Strings& names =
                         request.only_commands ? *request.only_commands : request.only_commands.emplace();
                     std::ranges::transform(comma_separated(text), std::back_inserter(names),
                                            parse_command_name);
                 }},
                {"allow-module", 0, "NAME", "lets --code import a blocked module",
                 [&](Text text) { request.allowed_modules.push_back(parse_module_name(text)); }},
                {"env", 'e', "NAME[=VALUE]", "passes or sets a variable; 'PREFIX_*' passes several",
                 [&](Text text) { request.variables.push_back(parse_variable(text)); }},
            }};
}

OptionGroup network_options(Request& request) {
    return {
        "Network",
        {
            {"network", 0, "MODE", "none, allowlist, or at ring 1 host",
             [&](Text text) { request.network = parse_enum<NetworkMode>(text); }},
            {"allow-net", 0, "HOST[:PORT]", "allows a host, *.DOMAIN, address or range, in place of low's *",
             [&](Text text) {
                 for (const std::string& rule : comma_separated(text)) {
                     request.network_rules.push_back(parse_network_rule(rule, "--allow-net"));
                 }
             }},
            {"host-port", 0, "PORT", "reaches one service on the host's loopback",
             [&](Text text) { add_once(request.host_ports, parse_port(text)); }},
            {"publish", 0, "PORT", "offers one of the sandbox's on the host's loopback",
             [&](Text text) { add_once(request.published_ports, parse_port(text)); }},
            {"secret", 0, "NAME@HOST", "gives a placeholder in NAME, swapped in HTTPS requests to HOST",
             [&](Text text) { request.secrets.push_back(parse_secret(text)); }},
        }};
}

OptionGroup reporting_options(RunArguments& arguments) {
    Reporting& reporting = arguments.reporting;
    return {
        "Reporting",
        {
            {"dry-run", 0, "", "prints the plan, and runs nothing", turn_on(arguments.dry_run)},
            {"json", 0, "", "prints the result, with the output in it, or the plan, as JSON",
             turn_on(arguments.json)},
            {"result", 0, "FILE", "writes the result as JSON", set(reporting.result_file)},
            {"summary", 0, "", "also prints the summary", turn_on(arguments.summary)},
            {"output-file", 0, "FILE", "also copies the command's output to a file",
             set(reporting.output_file)},
            {"log-dir", 0, "DIR", "where the summary goes (also $AGTSBX_LOG_DIR)", set(reporting.log_folder)},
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

OptionGroup host_options(Request& request) {
    return {"Host",
            {
                {"backend", 0, "NAME", "native, gvisor, oci, docker, or the weaker landlock",
                 [&](Text text) { request.backend = parse_enum<Backend>(text); }},
                {"runtime", 0, "NAME", "the OCI runtime (default: runc); with docker, also podman",
                 set(request.runtime)},
                {"image", 0, "NAME", "the image for --backend docker",
                 [&](Text text) { request.image = parse_image_name(text); }},
                {"seccomp", 0, "FILE", "an allowlist in Docker's format; the fixed guards stay",
                 set(request.seccomp_file)},
                {"require", 0, "LAYER,...", "refuses to run without these layers, such as landlock,cgroup",
                 [&](Text text) {
                     std::ranges::transform(comma_separated(text),
                                            std::back_inserter(request.required_layers), parse_enum<Layer>);
                 }},
            }};
}

} // namespace

Option quiet_option(LogLevel& level) {
    return {"quiet", 'q', "", "says nothing but errors", [&](Text /*none*/) { level = LogLevel::error; }};
}

Option log_level_option(LogLevel& level) {
    return {"log-level", 0, "LEVEL", "error, warning (the default), info or debug", [&](Text text) {
                level = static_cast<LogLevel>(
                    parse_choice(lowercase(text) == "warn" ? "warning" : text, "error warning info debug"));
            }};
}

OptionGroup job_options(Job& job) {
    return {"What to run",
            {
                {"", 'c', "STRING", "shell commands, run by bash (else sh) inside the sandbox",
                 set(job.shell_string)},
                {"code", 0, "FILE", "a source file; - reads standard input", set(job.code_file)},
                {"language", 0, "NAME", "python, node, bash, go or rust, if the extension does not tell",
                 [&](Text text) { job.language = parse_language(text); }},
            }};
}

std::vector<OptionGroup> sandbox_options(Request& request) {
    return {policy_options(request),  limit_options(request),   file_options(request),
            command_options(request), network_options(request), host_options(request)};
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
