#include "explain/advice.h"

#include "base/escape.h"
#include "base/paths.h"
#include "plan/named_paths.h"
#include "plan/protect/glob.h"

namespace agtsbx {
namespace {

struct Remedy {
    std::string text;
    std::function<void(Request&)> apply;
};
using Remedies = std::vector<Remedy>;

Remedy showing(const std::string& path, bool writable) {
    const char* option = writable ? "--rw" : "--ro";
    return {command_line({option, path}), [=](Request& request) {
                request.paths.push_back({path, "", writable, option});
            }};
}

Remedy workspace_as(WorkspaceMode mode) {
    return {"--workspace-mode " + word_for(mode), [=](Request& request) { request.workspace_mode = mode; }};
}

Remedy allowing_host(const Destination& destination) {
    const std::string host = destination.text();
    return {command_line({"--allow-net", host}), [=](Request& request) {
                request.network_rules.push_back(parse_network_rule(host, "--allow-net"));
            }};
}

Remedies remedies_for_path(const Act& act, bool is_allowed, const PlannedRun& run) {
    const View& view = run.plan.view;
    const std::string inside = view.resolve(act.path).path;
    const std::string path = view.source_of(inside).value_or(inside);
    const bool writes = act.kind == Act::Kind::write;
    const std::string target = exists(path) || !writes ? path : parent_of(path);
    const bool is_workspace = target == workspace_folder(run.policy.request, run.host);
    if (is_allowed && writes) {
        return {is_workspace ? workspace_as(WorkspaceMode::read_only) : showing(target, false)};
    }
    if (is_allowed) {
        const std::string pattern = escape_glob(path);
        return {{command_line({"--hide", pattern}),
                 [=](Request& request) { request.hidden_patterns.push_back(pattern); }}};
    }
    return {is_workspace ? workspace_as(writes ? WorkspaceMode::read_write : WorkspaceMode::read_only)
                         : showing(target, writes),
            showing(target, writes),
            {command_line({"--device", path}), [=](Request& request) { request.devices.push_back(path); }}};
}

Remedies remedies_for_command(const Act& act, const Ruling& ruling, const Plan& plan) {
    const std::string name = name_of(act.command.front());
    if (ruling.allowed) {
        return {{command_line({"--deny", name}), [=](Request& request) {
                     request.denied_commands.push_back(parse_command_rule(name, "commands.deny", "--deny"));
                 }}};
    }
    if (plan.obstacle && !plan.obstacle_denial) {
        return {showing(resolve(join_path(plan.places.start, act.command.front())).path, false)};
    }
    const std::string rule = ruling.rule.kind == Rule::Kind::plain ? name : ruling.rule.subject;
    return {{command_line({"--allow-command", rule}), [=](Request& request) {
                 request.allowed_commands.push_back(parse_command_rule(rule, "", "--allow-command"));
             }}};
}

Remedies remedies_for_connection(const Destination& to, bool is_allowed) {
    if (is_allowed) {
        return {{"--network none", [](Request& request) { request.network = NetworkMode::none; }}};
    }
    const Remedy host_port{fmt::format("--host-port {}", to.port),
                           [=](Request& request) { request.host_ports.push_back(to.port); }};
    return {host_port, allowing_host(to)};
}

bool would_change(const Act& act, bool is_allowed, const Remedy& remedy, Ring ring,
                  const PlanSources& sources) {
    try {
        Request request = sources.request;
        remedy.apply(request);
        AgentTrust agent_trust = sources.agent_trust;
        agent_trust.ring.value = ring;
        const Policy policy = make_policy(request, agent_trust, sources.host.config);
        const Plan plan = make_plan(policy, sources.host, sources.inputs);
        return rule_on(act, {policy, plan, sources.host}).allowed != is_allowed;
    } catch (const Error&) {
        return false;
    }
}

} // namespace

std::string option_that_changes(const Act& act, const Ruling& ruling, const PlannedRun& run,
                                const PlanSources& sources) {
    const Remedies remedies = !ruling.is_policy             ? Remedies()
                              : act.kind == Act::Kind::exec ? remedies_for_command(act, ruling, run.plan)
                              : act.kind == Act::Kind::connect
                                  ? remedies_for_connection(act.destination, ruling.allowed)
                                  : remedies_for_path(act, ruling.allowed, run);
    for (int ring = number_of(run.policy.ring()); ring >= 1; --ring) {
        const bool is_wider = ring < number_of(run.policy.ring());
        for (const Remedy& remedy : remedies) {
            if (would_change(act, ruling.allowed, remedy, static_cast<Ring>(ring), sources)) {
                return is_wider ? fmt::format("{} --ring {}", remedy.text, ring) : remedy.text;
            }
        }
    }
    return "";
}

} // namespace agtsbx
