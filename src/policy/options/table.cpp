// Each option is declared here, once. The command line, completion, the profile reader, the ring checks, the
// servers' request reader, OpenAPI, the MCP tools and the preview all read these rows.
//
// A flag, a word or a list that a profile can set too is a member of SimpleRules (model/profile.h), and a row
// in the section where --help should list it. `needs` and `field` may be left out:
//
//     {.name = "allow-printing",
//      .help = "lets the command print",
//      .rule = flag_rule("devices.printer", &Profile::may_print, RuleEffect::allows),
//      .needs = {Ring::standard, "is given no device"},
//      .field = {"allow_printing"}},
//
// An option with no profile key has a member of Request, and a `store` in place of the `rule`: see --home.
// A limit is a row in model/limits.cpp.

#include "policy/options/table.h"

#include "model/actions.h"
#include "policy/options/parsers.h"

namespace agtsbx {
namespace {

using Names = ValueHints::Names;

std::string as_given(std::string_view text) {
    return std::string(text);
}

/// The last use of the option wins.
template <typename Value, typename Parse>
OptionStore store_one(std::optional<Value> Request::*member, Parse parse) {
    return {[=](Request& request, const std::string& text) { request.*member = parse(text); },
            [=](const Request& request) { return (request.*member).has_value(); },
            [=](Request& request) { (request.*member).reset(); }};
}

/// Each use of the option adds an item.
template <typename Value, typename Parse>
OptionStore store_each(std::vector<Value> Request::*member, Parse parse) {
    return {[=](Request& request, const std::string& text) { (request.*member).push_back(parse(text)); },
            [=](const Request& request) { return !(request.*member).empty(); },
            [=](Request& request) { (request.*member).clear(); }};
}

constexpr std::string_view levels_or_auto = "low medium high auto";

void take_risk_level(Request& request, const std::string& text) {
    const std::size_t choice = parse_choice(text, levels_or_auto);
    request.level_from_score = choice == 3;
    request.level = choice == 3 ? std::nullopt : std::optional(static_cast<RiskLevel>(choice));
}

void take_only(Request& request, const std::string& text) {
    Strings& names = request.only_commands ? *request.only_commands : request.only_commands.emplace();
    std::ranges::transform(comma_separated(text), std::back_inserter(names), parse_command_name);
}

void take_allow_net(Request& request, const std::string& text) {
    for (const std::string& rule : comma_separated(text)) {
        request.network_rules.push_back(parse_network_rule(rule, "--allow-net"));
    }
}

void take_require(Request& request, const std::string& text) {
    std::ranges::transform(comma_separated(text), std::back_inserter(request.required_layers),
                           parse_enum<Layer>);
}

std::vector<OptionRow> policy_rows() {
    return {
        {.name = "risk-level",
         .letter = 'r',
         .placeholder = "LEVEL",
         .help = "low, medium (the default), high, or auto: by the score",
         .hints = {.choices = split(levels_or_auto)},
         .store = {take_risk_level},
         .field = {.name = "risk_level",
                   .take = [](Narrowing& wanted,
                              std::string_view text) { wanted.level = parse_enum<RiskLevel>(text); },
                   .schema = R"({"type": "string", "enum": ["low", "medium", "high"]})"}},
        {.name = "profile",
         .placeholder = "NAME|FILE",
         .help = "a profile such as build, or your own (also $AGTSBX_PROFILE)",
         .hints = {.names = Names::profile},
         .store = store_one(&Request::profile,
                            [](const std::string& text) {
                                return Sourced<std::string>{text, "--profile"};
                            })},
        {.name = "trust-score",
         .placeholder = "0..1",
         .help = "picks the level and the ring",
         .store = store_one(&Request::score, parse_score)},
        {.name = "consensus",
         .help = "with a score of 0.95 or more, gives ring 1",
         .store = {[](Request& request, const std::string& /*none*/) { request.consensus = true; }}},
        {.name = "ring",
         .placeholder = "1|2|3",
         .help = "how far the agent is trusted; 3 is least",
         .hints = {.choices = {"1", "2", "3"}},
         .store = store_one(&Request::ring, parse_ring),
         .field = {.name = "ring",
                   .take = [](Narrowing& wanted, std::string_view text) { wanted.ring = parse_ring(text); },
                   .schema = R"({"type": "integer", "minimum": 1, "maximum": 3})"}},
        // A request can name an agent and an action too. That narrows nothing, so server/submission.cpp reads
        // them.
        {.name = "agent-id",
         .placeholder = "ID",
         .help = "who is running this; it has a stored score, quotas and a record",
         .store = store_one(&Request::agent_id, parse_agent_id)},
        {.name = "action",
         .placeholder = "ID",
         .help = "what the run is for, such as file.read or deploy.staging",
         .store = store_one(&Request::action, parse_action_id)},
        {.name = "config",
         .placeholder = "FILE",
         .help = "quotas, actions, approvals and alerts (also $AGTSBX_CONFIG)",
         .hints = {.names = Names::file},
         .store = store_one(&Request::config_file, as_given)},
    };
}

std::vector<OptionRow> limit_rows() {
    std::vector<OptionRow> rows;
    for (const LimitKind& kind : limit_kinds()) {
        rows.push_back({.name = kind.option,
                        .placeholder = kind.unit.placeholder,
                        .help = kind.help,
                        .store = {[&kind](Request& request, const std::string& text) {
                            request.limits.push_back({&kind, parse_limit(kind, text)});
                        }}});
    }
    rows.push_back({.name = "on-limit",
                    .placeholder = "WHAT",
                    .help = "what ends when memory or processes run out: sandbox or process",
                    .rule = word_rule("resources.on_limit", &Profile::on_limit, RuleEffect::restricts)});
    return rows;
}

/// The ring that a workspace or a path needs depends on its mode, so policy/rules/policy.cpp checks those.
std::vector<OptionRow> file_rows() {
    return {
        {.name = "workspace",
         .placeholder = "DIR",
         .help = "the project's folder (default: the current one)",
         .hints = {.names = Names::folder},
         .store = store_one(&Request::workspace, as_given)},
        {.name = "workspace-mode",
         .placeholder = "MODE",
         .help = "ro, rw, scratch (writes are thrown away) or none",
         .hints = {.choices = split(enum_words<WorkspaceMode>)},
         .store = store_one(&Request::workspace_mode, parse_enum<WorkspaceMode>),
         .field = {.name = "workspace_mode",
                   .take =
                       [](Narrowing& wanted, std::string_view text) {
                           wanted.workspace_mode = parse_enum<WorkspaceMode>(text);
                       }}},
        {.name = "workdir",
         .placeholder = "DIR",
         .help = "where the command starts",
         .hints = {.names = Names::folder},
         .store = store_one(&Request::workdir, as_given)},
        {.name = "out",
         .placeholder = "DIR",
         .help = "gets the files that the command writes to $AGTSBX_OUT",
         .hints = {.names = Names::folder},
         .store = store_one(&Request::out_folder, as_given)},
        {.name = "home",
         .placeholder = "NAME",
         .help = "a HOME that is kept between runs, for caches",
         .store = store_one(&Request::kept_home, parse_name),
         .needs = {Ring::standard, "keeps nothing between runs"}},
        {.name = "stage",
         .placeholder = "NAME",
         .help = "the workspace is writable, and the writes wait for `agtsbx stage commit`",
         .store = store_one(&Request::stage, parse_name)},
        {.name = "session",
         .placeholder = "NAME",
         .help = "the same, in a workspace that several agents share",
         .store = store_one(&Request::session, parse_name)},
        {.name = "ro",
         .placeholder = "PATH[:DEST]",
         .help = "shows a host path, read-only",
         .hints = {.names = Names::file},
         .store = store_each(&Request::paths,
                             [](const std::string& text) { return parse_named_path(text, false, "--ro"); })},
        {.name = "rw",
         .placeholder = "PATH[:DEST]",
         .help = "shows a host path, writable",
         .hints = {.names = Names::file},
         .store = store_each(&Request::paths,
                             [](const std::string& text) { return parse_named_path(text, true, "--rw"); })},
        {.name = "volume",
         .placeholder = "HOST:DEST[:ro]",
         .help = "the same, as Docker spells it",
         .hints = {.names = Names::file},
         .store = store_each(&Request::paths, parse_volume)},
        {.name = "hide",
         .placeholder = "GLOB",
         .help = "makes matching paths impossible to open",
         .hints = {.names = Names::file},
         .store = store_each(&Request::hidden_patterns, as_given)},
        {.name = "device",
         .placeholder = "PATH",
         .help = "passes a device, such as /dev/kvm or /dev/dri",
         .hints = {.names = Names::file},
         .store = store_each(&Request::devices, as_given),
         .needs = {Ring::standard, "is given no device"}},
    };
}

std::vector<OptionRow> command_rows() {
    return {
        {.name = "deny",
         .placeholder = "'NAME [ARG...]'",
         .help = "denies a program, or one use of it",
         .store = store_each(
             &Request::denied_commands,
             [](const std::string& text) { return parse_command_rule(text, "commands.deny", "--deny"); })},
        {.name = "allow-command",
         .placeholder = "NAME",
         .help = "lifts a denial",
         .store = store_each(
             &Request::allowed_commands,
             [](const std::string& text) { return parse_command_rule(text, "", "--allow-command"); })},
        {.name = "only",
         .placeholder = "NAME,...",
         .help = "no other program can be run",
         .hints = {.is_list = true},
         .store = {take_only}},
        {.name = "allow-module",
         .placeholder = "NAME",
         .help = "lets --code import a blocked module",
         .store = store_each(&Request::allowed_modules, parse_module_name)},
        {.name = "env",
         .letter = 'e',
         .placeholder = "NAME[=VALUE]",
         .help = "passes or sets a variable; 'PREFIX_*' passes several",
         .store = store_each(&Request::variables, parse_variable)},
    };
}

/// These depend on each other, so policy/rules/network_options.cpp checks their rings.
std::vector<OptionRow> network_rows() {
    return {
        {.name = "network",
         .placeholder = "MODE",
         .help = "none, allowlist, or at ring 1 host",
         .hints = {.choices = split(enum_words<NetworkMode>)},
         .store = store_one(&Request::network, parse_enum<NetworkMode>),
         .field = {.name = "network",
                   .take = [](Narrowing& wanted,
                              std::string_view text) { wanted.network = parse_enum<NetworkMode>(text); },
                   .schema = R"({"type": "string", "enum": ["none"]})"}},
        {.name = "allow-net",
         .placeholder = "HOST[:PORT]",
         .help = "allows a host, *.DOMAIN, address or range, in place of low's *",
         .hints = {.is_list = true},
         .store = {take_allow_net}},
        {.name = "host-port",
         .placeholder = "PORT",
         .help = "reaches one service on the host's loopback",
         .store = {[](Request& request, const std::string& text) {
             add_once(request.host_ports, parse_port(text));
         }}},
        {.name = "publish",
         .placeholder = "PORT",
         .help = "offers one of the sandbox's on the host's loopback",
         .store = {[](Request& request, const std::string& text) {
             add_once(request.published_ports, parse_port(text));
         }}},
        {.name = "secret",
         .placeholder = "NAME@HOST",
         .help = "gives a placeholder in NAME, swapped in HTTPS requests to HOST",
         .store = store_each(&Request::secrets, parse_secret)},
    };
}

std::vector<OptionRow> host_rows() {
    return {
        {.name = "backend",
         .placeholder = "NAME",
         .help = "native, gvisor, oci, docker, or the weaker landlock",
         .hints = {.choices = backend_names()},
         .store = {[](Request& request, const std::string& text) { request.backend = parse_backend(text); }}},
        {.name = "runtime",
         .placeholder = "NAME",
         .help = "the OCI runtime (default: runc); with docker, also podman",
         .store = store_one(&Request::runtime, as_given)},
        {.name = "image",
         .placeholder = "NAME",
         .help = "the image for --backend docker",
         .store = store_one(&Request::image, parse_image_name)},
        {.name = "seccomp",
         .placeholder = "FILE",
         .help = "an allowlist in Docker's format; the fixed guards stay",
         .hints = {.names = Names::file},
         .store = store_one(&Request::seccomp_file, as_given)},
        {.name = "require",
         .placeholder = "LAYER,...",
         .help = "refuses to run without these layers, such as landlock,cgroup",
         .hints = {.choices = split(enum_words<Layer>), .is_list = true},
         .store = {take_require}},
    };
}

std::vector<OptionRow> profile_only_rows() {
    return {
        {.rule = word_rule("security.seccomp", &Profile::syscalls, RuleEffect::restricts), .is_shown = false},
        {.rule = list_rule("environment.restricted_env", &Profile::fixed_variables, RuleEffect::restricts,
                           [](std::string_view name) { return parse_variable_name(name, false); }),
         .is_shown = false},
        {.rule = flag_rule("environment.allow_custom_env", &Profile::custom_variables, RuleEffect::allows),
         .is_shown = false},
    };
}

std::vector<OptionRow> all_rows() {
    std::vector<OptionRow> table;
    const auto add = [&](std::string_view section, std::vector<OptionRow> rows) {
        for (OptionRow& row : rows) {
            row.section = section;
            table.push_back(std::move(row));
        }
    };
    add("Policy", policy_rows());
    add("Limits (each also takes 'unlimited')", limit_rows());
    add("Files", file_rows());
    add("Commands and environment", command_rows());
    add("Network", network_rows());
    add("Host", host_rows());
    add("", profile_only_rows());
    return table;
}

} // namespace

const std::vector<OptionRow>& option_table() {
    static const std::vector<OptionRow> table = all_rows();
    return table;
}

} // namespace agtsbx
