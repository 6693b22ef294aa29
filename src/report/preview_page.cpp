#include "base/paths.h"
#include "report/page.h"
#include "report/preview.h"

namespace agtsbx {
namespace {

using Kind = Node::Kind;

/// How the command may use a node; empty for those that are only scaffolding.
std::string access_to(const std::string& path, const Node& node, const Places& places) {
    switch (node.kind) {
    case Kind::host: return node.writable ? "writable" : "read-only";
    case Kind::scratch: return "scratch";
    case Kind::staged: return node.writable ? "staged" : "read-only";
    case Kind::device: return "device";
    case Kind::temporary: return node.executable ? "private" : "private, noexec";
    case Kind::processes:
    case Kind::terminals: return "private";
    case Kind::hidden:
    case Kind::veil: return "hidden";
    case Kind::pinned: return node.writable ? "" : "read-only";
    case Kind::shim: return is_within(path, places.own) ? "" : "covered";
    case Kind::file:
        return node.why.origin == "--code" || is_within(path, places.job) ? "read-only"
               : is_within(path, "/etc")                                  ? "generated"
                                                                          : "";
    case Kind::folder:
    case Kind::link:
    case Kind::fifo: break;
    }
    return "";
}

void add_files(Page& page, const Plan& plan) {
    // Grouped by access and reason, with what the caller is most likely to care about first.
    const Strings order = {"writable",        "staged",    "scratch", "read-only", "private",
                           "private, noexec", "generated", "device",  "hidden",    "covered"};
    std::map<std::tuple<std::ptrdiff_t, bool, std::string>, Strings> groups;
    for (const auto& [path, node] : plan.view.nodes()) {
        const auto rank = std::ranges::find(order, access_to(path, node, plan.places));
        if (rank != order.end()) {
            const std::string why = node.kind == Kind::shim ? "denied programs" : node.why.text();
            const bool moved = node.is_from_host() && node.source != path;
            groups[{rank - order.begin(), !node.as_owner, why}].push_back(
                moved ? path + " (" + node.source + ")" : path);
        }
    }
    page.heading("Files (nothing else of the host can be read)");
    for (const auto& [key, paths] : groups) {
        page.list(order.at(static_cast<std::size_t>(std::get<0>(key))), paths, std::get<2>(key));
    }
}

void add_commands(Page& page, const Plan& plan) {
    page.heading("Programs that the command starts");
    const ExecRules& exec = plan.exec;
    if (exec.mode == ExecRules::Mode::listed) {
        page.list("only", exec.listed_names,
                  exec.confined ? "ring 3: commands.shell_tools" : "--only (commands.only)");
        page.list("only, by path", exec.listed_paths, "commands.only_paths");
    } else {
        page.row("allowed", exec.mode == ExecRules::Mode::none ? "none" : "any but the denied",
                 exec.confined ? "ring 3" : "");
    }
    page.denied_commands(exec.denied);
    if (plan.module_guard) {
        page.list("blocked modules", plan.module_guard->rules.blocked_modules);
        page.list("allowed modules", plan.module_guard->rules.allowed_modules.value_or(Strings()));
    }
}

void add_network(Page& page, const NetworkPlan& network, const Profile& profile) {
    page.network(profile, network.loopback);
    for (const Destination& service : network.host_services) {
        page.row("the host's", service.text());
    }
    for (const SecretRule& secret : network.secrets) {
        page.row("secret",
                 fmt::format("{}, only over TLS to {}:{}", secret.variable, secret.host, secret.tls_port),
                 "--secret");
    }
    if (network.proxy) {
        page.row("proxy",
                 network.proxy->complaint.empty() ? network.proxy->server.text() : network.proxy->complaint,
                 "HTTPS_PROXY or ALL_PROXY");
    }
}

void add_purpose(Page& page, const Policy& policy) {
    if (const std::optional<Action>& action = policy.action) {
        page.row("action",
                 fmt::format("{} (ring {}, risk {}, {}reversible)", action->id, action->ring,
                             text_of(action->risk_weight), action->reversible ? "" : "not "),
                 action->origin);
    }
    if (!policy.approval_rule.empty()) {
        page.row("needs approval", policy.approval_rule);
    }
    const CodeScan& scan = policy.agent_trust.scan;
    if (!scan.sha256.empty()) {
        page.row("code's SHA-256", scan.sha256);
    }
    std::map<std::string, Strings> lines;
    for (const ScanFinding& finding : scan.findings) {
        add_once(lines[finding.category], std::to_string(finding.line));
    }
    for (const auto& [category, numbers] : lines) {
        page.row("code scan", fmt::format("{}: line {}", category, join(numbers, ", ")));
    }
}

/// What came in a request is nowhere else for a person to read before approving it.
void add_sent_text(Page& page, const std::string& title, const std::string& text) {
    constexpr std::size_t most_shown = 16'000;
    if (!text.empty()) {
        page.heading(text.size() > most_shown ? fmt::format("{} (only the first {} of its {} bytes)", title,
                                                            most_shown, text.size())
                                              : title);
    }
    for (const std::string& line : split(text.substr(0, most_shown), "\n")) {
        page.line("| " + line);
    }
}

void add_remarks(Page& page, const char* title, const Strings& remarks) {
    if (!remarks.empty()) {
        page.heading(title);
    }
    for (const std::string& remark : remarks) {
        page.line(remark);
    }
}

} // namespace

std::string host_task_page(const Preview& preview) {
    Page page;
    page.heading("Would send: " + command_line(preview.plan.command));
    page.row("agent", preview.policy.agent_trust.agent_id);
    add_purpose(page, preview.policy);
    return page.text();
}

std::string preview_page(const Preview& preview) {
    const Plan& plan = preview.plan;
    const AgentTrust& agent_trust = preview.policy.agent_trust;
    Page page;
    page.heading(plan.is_live ? "Would start a live sandbox" : "Would run: " + command_line(plan.command));
    page.row("risk level",
             fmt::format("{} (profile {})", word_for(agent_trust.profile.level), agent_trust.profile.name),
             agent_trust.profile_origin);
    page.row("ring", std::to_string(number_of(agent_trust.ring.value)), agent_trust.ring.origin);
    page.row("agent", agent_trust.agent_id);
    add_purpose(page, preview.policy);
    page.row("user", fmt::format("{}:{}", plan.identity.inside.uid, plan.identity.inside.gid),
             plan.identity.inside.uid == agent_trust.profile.user.value.uid
                 ? agent_trust.profile.user.origin
                 : "the caller, or the files' owner");
    if (plan.backend.is_engine) {
        page.row("engine", std::string(trim(plan.engine.program + " " + plan.engine.image)), "--backend");
    }
    page.row("starts in", plan.places.start);
    page.row("workspace",
             plan.places.workspace.empty() ? "none" : word_for(agent_trust.profile.workspace.value),
             agent_trust.profile.workspace.origin);

    Strings variables;
    for (const auto& [name, value] : plan.environment) {
        variables.push_back(name);
    }
    page.list("variables", variables);

    const Job& job = preview.policy.request.job;
    add_sent_text(page, "The code", job.code.value_or(""));
    add_sent_text(page, "Standard input", job.input);
    for (const auto& [name, content] : job.files) {
        add_sent_text(page, "The file " + name, content);
    }
    page.limits(plan.limits);
    page.oversight(agent_trust.profile);
    add_network(page, plan.network, agent_trust.profile);
    add_files(page, plan);
    add_commands(page, plan);
    page.heading("Layers");
    for (const LayerState& state : preview.layers) {
        page.row(word_for(state.layer),
                 fmt::format("{}: {}", state.enforced ? "enforced" : "unavailable", state.note));
    }
    add_remarks(page, "Not held by this back end", plan.not_held);
    add_remarks(page, "Notes", plan.notices);
    add_remarks(page, "It would not start", plan.obstacle ? Strings{plan.obstacle->message} : Strings());
    return page.text();
}

} // namespace agtsbx
