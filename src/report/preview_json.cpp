#include "base/digest.h"
#include "base/paths.h"
#include "report/policy_json.h"
#include "report/preview.h"

namespace agtsbx {
namespace {

Json mounts_json(const Plan& plan) {
    Json mounts = Json::array();
    for (const auto& [path, node] : plan.view.nodes()) {
        mounts.push_back(
            {{"path", path},
             {"kind", word_for(node.kind)},
             {"source", node.is_from_host() || node.kind == Node::Kind::link ? Json(node.source) : Json()},
             {"writable", node.writable},
             {"why", node.why.text()}});
    }
    return mounts;
}

Json preview_object(const Preview& preview) {
    const Plan& plan = preview.plan;
    const AgentTrust& agent_trust = preview.policy.agent_trust;
    Json object = {
        {"schema", 1},
        {"risk_level", word_for(agent_trust.profile.level)},
        {"ring", number_of(agent_trust.ring.value)},
        {"profile", agent_trust.profile.name},
        {"agent_id", agent_trust.agent_id},
        {"trust_score", score_json(agent_trust.score)},
        {"action", action_json(preview.policy.action)},
        {"approval", text_or_null(preview.policy.approval_rule)},
        {"code", scan_json(agent_trust.scan)},
        {"backend", plan.backend.name},
        {"engine", text_or_null(plan.engine.program)},
        {"image", text_or_null(plan.engine.image)},
        {"command", plan.command},
        {"workdir", plan.places.start},
        {"workspace", plan.places.workspace.empty() ? Json() : Json(plan.places.workspace)},
        {"workspace_mode",
         plan.places.workspace.empty() ? "none" : word_for(agent_trust.profile.workspace.value)},
        {"network", network_json(agent_trust.profile, plan.network.loopback)},
        {"origins", {{"risk_level", agent_trust.profile_origin}, {"ring", agent_trust.ring.origin}}},
    };
    add_limits_and_commands(object, plan.limits, plan.exec.denied);
    object["network"]["host_ports"] = preview.policy.request.host_ports;
    object["network"]["secrets"] = Json::array();
    for (const SecretRule& secret : plan.network.secrets) {
        object["network"]["secrets"].push_back(
            {{"name", secret.variable}, {"host", secret.host}, {"port", secret.tls_port}});
    }
    object["only_commands"] = plan.exec.mode == ExecRules::Mode::any ? Json() : Json(plan.exec.listed_names);
    object["only_paths"] = plan.exec.listed_paths;
    object["blocked_modules"] = plan.module_guard ? plan.module_guard->rules.blocked_modules : Strings();
    object["environment"] = Json::array();
    for (const auto& [name, value] : plan.environment) {
        object["environment"].push_back(name);
    }
    object["mounts"] = mounts_json(plan);
    add_oversight(object, agent_trust.profile);
    add_layers(object, preview.layers);
    object["not_held"] = plan.not_held;
    object["notices"] = plan.notices;
    object["obstacle"] = plan.obstacle ? Json(plan.obstacle->message) : Json();
    return object;
}

/// What tells one version of a host's file from another. A folder's content may change.
std::string version_of(const std::string& path) {
    const FileStatus status = status_of(path).value_or(FileStatus{});
    const timespec changed = S_ISREG(status.st_mode) ? status.st_ctim : timespec{};
    return fmt::format("{} {} {}.{}", status.st_dev, status.st_ino, changed.tv_sec, changed.tv_nsec);
}

} // namespace

std::string preview_json(const Preview& preview) {
    return to_line(preview_object(preview));
}

std::string refused_preview_json(const Ending& ending) {
    Json object = failure_json(ending.reason, ending.message);
    object.update({{"schema", 1},
                   {"outcome", word_for(ending.outcome)},
                   {"exit_code", ending.exit_code},
                   {"obstacle", ending.message}});
    return to_line(object);
}

std::string fingerprint_of(const Preview& preview) {
    const Plan& plan = preview.plan;
    Json object = preview_object(preview);
    // Other runs move the score meanwhile. It matters only through the level and the ring.
    object.erase("trust_score");
    object.erase("origins");
    object["environment"] = plan.environment;
    object["filter"] = sha256(plan.custom_filter.allowlist);
    Strings named = {plan.places.workspace};
    for (const Step& step : plan.steps) {
        named.push_back(step.program);
        append(named, step.argv);
        append(named, split(preview.policy.request.job.shell_string.value_or(""), " \t\n;&|<>()`\"'="));
    }
    for (const std::string& word : named) {
        const auto source = plan.view.content_at(plan.view.resolve(join_path(plan.places.start, word)).path);
        object["files"].push_back(source ? version_of(*source) : "");
    }
    return to_line(object);
}

} // namespace agtsbx
