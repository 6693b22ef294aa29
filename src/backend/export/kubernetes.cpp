#include "backend/export/exports.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/units.h"

#include <yaml-cpp/emitter.h>

namespace agtsbx {
namespace {

void emit_yaml(YAML::Emitter& out, const Json& value) {
    if (value.is_object()) {
        out << YAML::BeginMap;
        for (const auto& member : value.items()) {
            out << YAML::Key << member.key() << YAML::Value;
            emit_yaml(out, member.value());
        }
        out << YAML::EndMap;
    } else if (value.is_array()) {
        out << (value.empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
        std::ranges::for_each(value, [&](const Json& item) { emit_yaml(out, item); });
        out << YAML::EndSeq;
    } else if (!value.is_string()) {
        out << value.dump();
    } else if (const std::string text = value.get<std::string>();
               is_word(text, "./") && std::isalpha(text.front()) != 0 &&
               !contains(split("y n yes no on off true false null"), lowercase(text))) {
        out << text;
    } else {
        out << YAML::DoubleQuoted << text; // Else YAML might take it for a number or a flag.
    }
}

std::string yaml_document(const Json& value) {
    YAML::Emitter out;
    out.SetOutputCharset(YAML::EscapeNonAscii);
    emit_yaml(out, value);
    return fmt::format("---\n{}\n", out.c_str());
}

/// Kubernetes replaces $(NAME) in arguments and variables, and $$ by $.
std::string without_expansion(const std::string& text) {
    std::string escaped;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool is_special = text[at] == '$' && (text[at + 1] == '(' || text[at + 1] == '$');
        escaped.append(is_special ? 2 : 1, text[at]);
    }
    return escaped;
}

/// The range, less what the gateway too would refuse to a rule of that reach.
Json address_block(const AddressRange& range, Reach reach, const NetworkRule& rule) {
    Json block = {{"cidr", text_of(range)}};
    for (const AddressRange& closed :
         range.prefix_bits == 128 ? std::vector<AddressRange>() : ranges_beyond(reach)) {
        if (closed.prefix_bits <= range.prefix_bits && closed.holds(range.first)) {
            throw Refusal(Reason::backend_unsupported,
                          "{} ({}) lies in {}, whose addresses have to be listed one by one", rule.text,
                          rule.origin, text_of(closed));
        }
        if (range.holds(closed.first)) {
            block["except"].push_back(text_of(closed));
        }
    }
    return {{"ipBlock", block}};
}

Json egress_for(const NetworkRule& rule) {
    Json egress = {{"to", Json::array()}, {"ports", Json::array()}};
    if (rule.kind == NetworkRule::Kind::anything) {
        for (const char* everywhere : {"0.0.0.0/0", "2000::/3"}) {
            egress["to"].push_back(
                address_block(parse_range(everywhere).value_or(AddressRange()), Reach::public_network, rule));
        }
    } else if (rule.kind == NetworkRule::Kind::range) {
        egress["to"].push_back(address_block(rule.range, Reach::private_network, rule));
    } else {
        throw Refusal(Reason::backend_unsupported,
                      "{} ({}) is a name, and a NetworkPolicy takes only addresses and ranges", rule.text,
                      rule.origin);
    }
    for (const Port port : rule.ports) {
        egress["ports"].push_back({{"protocol", "TCP"}, {"port", port}});
    }
    return egress;
}

Json network_policy(const Plan& plan, const Json& metadata, const Json& selector) {
    Json egress = Json::array();
    std::ranges::transform(plan.network.rules, std::back_inserter(egress), egress_for);
    if (std::ranges::count(plan.network.rules, NetworkRule::Kind::anything, &NetworkRule::kind) > 0) {
        const Json name_servers = {
            {"namespaceSelector", {{"matchLabels", {{"kubernetes.io/metadata.name", "kube-system"}}}}}};
        constexpr Port name_service = 53;
        egress.push_back({{"to", Json::array({name_servers})},
                          {"ports", Json::array({{{"protocol", "UDP"}, {"port", name_service}},
                                                 {{"protocol", "TCP"}, {"port", name_service}}})}});
    }
    return {{"apiVersion", "networking.k8s.io/v1"},
            {"kind", "NetworkPolicy"},
            {"metadata", metadata},
            {"spec",
             {{"podSelector", {{"matchLabels", selector}}},
              {"policyTypes", Strings{"Ingress", "Egress"}},
              {"ingress", Json::array()},
              {"egress", egress}}}};
}

Json pod_container(const Plan& plan) {
    Strings command;
    std::ranges::transform(plan.steps.front().argv, std::back_inserter(command), without_expansion);
    Json variables = Json::array();
    for (auto [name, value] : plan.environment) {
        // A pod has no shims' folder. With nothing else in PATH, the image's own holds.
        value = name == "PATH" ? value.substr(std::min(value.size(), plan.places.shims().size() + 1)) : value;
        if (name != "PATH" || !value.empty()) {
            variables.push_back({{"name", name}, {"value", without_expansion(value)}});
        }
    }
    Json limits = Json::object();
    if (const Limit bytes = plan.limits.memory_bytes.value) {
        limits["memory"] = *bytes % mib == 0 ? fmt::format("{}Mi", *bytes / mib) : std::to_string(*bytes);
    }
    if (const Limit share = plan.limits.cpu_thousandths.value) {
        limits["cpu"] = fmt::format("{}m", *share);
    }
    return {{"name", "command"},
            {"image", plan.engine.image},
            {"imagePullPolicy", "IfNotPresent"},
            {"command", command},
            {"workingDir", plan.places.start},
            {"env", variables},
            {"resources", {{"limits", limits}, {"requests", limits}}},
            {"securityContext",
             {{"allowPrivilegeEscalation", false},
              {"readOnlyRootFilesystem", true},
              {"capabilities", {{"drop", Strings{"ALL"}}}}}},
            {"volumeMounts", Json::array()}};
}

/// Returns the files that the pod takes from a ConfigMap of that name.
Json add_volumes(Json& pod, const Plan& plan, const std::string& name) {
    Json files = Json::object();
    Json& mounts = pod["containers"][0]["volumeMounts"];
    std::size_t bytes = 0;
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.kind == Node::Kind::temporary) {
            Json space = {{"medium", "Memory"}};
            if (const Limit size = plan.limits.temp_bytes.value) {
                space["sizeLimit"] = std::to_string(*size);
            }
            pod["volumes"].push_back({{"name", node.source}, {"emptyDir", space}});
            mounts.push_back({{"name", node.source}, {"mountPath", path}});
        } else if (node.kind == Node::Kind::file) {
            bytes += node.source.size();
            if (!is_utf8(node.source) || bytes > mib) {
                throw Refusal(Reason::backend_unsupported,
                              "{} does not fit a ConfigMap, which takes up to 1 MiB of UTF-8", path);
            }
            const std::string key = fmt::format("file{}", files.size());
            files[key] = node.source;
            mounts.push_back({{"name", "files"}, {"mountPath", path}, {"subPath", key}, {"readOnly", true}});
        } else if (node.is_from_host()) {
            throw Refusal(Reason::backend_unsupported,
                          "{} ({}) is this host's, and a Job runs elsewhere; put it into the image",
                          node.source, node.why.text());
        }
    }
    if (!files.empty()) {
        pod["volumes"].push_back({{"name", "files"}, {"configMap", {{"name", name}}}});
    }
    return files;
}

} // namespace

Export export_kubernetes(const Policy& policy, const Plan& plan) {
    expect_one_plain_step(plan);
    if (plan.network.mode == NetworkMode::host) {
        throw Refusal(Reason::backend_unsupported,
                      "the host's network is refused by Pod Security's restricted level");
    }
    const std::string name = fmt::format("agtsbx-{}", random_id().substr(0, 12));
    const Json selector = {{"agtsbx/run", name}};
    Json labels = {{"app.kubernetes.io/managed-by", "agtsbx"},
                   {"agtsbx/risk-level", word_for(policy.rules().level)},
                   {"agtsbx/ring", std::to_string(number_of(policy.ring()))}};
    labels.update(selector);
    Strings not_held = needs_a_supervisor(plan);
    append(not_held, {"the workspace, which stays on this host",
                      "denied commands, unless the image is made from Dockerfile.sandbox",
                      "agtsbx's seccomp filter (the pod has the runtime's)",
                      "noexec, and the limits on processes, open files and file size"});
    not_held.emplace_back(
        "the NetworkPolicy while the pod starts, unless agtsbx's isolate-jobs.yaml was applied "
        "to the namespace earlier");
    const Json metadata = {{"name", name}, {"labels", labels}};

    const User user = plan.identity.inside;
    Json pod = {{"restartPolicy", "Never"},
                {"automountServiceAccountToken", false},
                {"enableServiceLinks", false},
                {"terminationGracePeriodSeconds", 1},
                {"securityContext",
                 {{"runAsNonRoot", true},
                  {"runAsUser", user.uid},
                  {"runAsGroup", user.gid},
                  {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
                {"containers", Json::array({pod_container(plan)})},
                {"volumes", Json::array()}};
    if (const std::string& runtime = plan.engine.runtime; !runtime.empty()) {
        if (!is_word(runtime, ".-") || lowercase(runtime) != runtime) {
            throw InputError("--runtime: {} is not a RuntimeClass's name", quote(runtime));
        }
        pod["runtimeClassName"] = runtime;
    }
    const Json files = add_volumes(pod, plan, name);
    Json job = {
        {"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", metadata}, {"spec", {{"backoffLimit", 0}}}};
    job["metadata"]["annotations"] = {{"agtsbx/agent-id", policy.agent_trust.agent_id},
                                      {"agtsbx/not-held", escape(join(not_held, "; "))}};
    if (const Limit timeout = plan.limits.timeout_ms.value) {
        job["spec"]["activeDeadlineSeconds"] = (*timeout + second_ms - 1) / second_ms;
    }
    job["spec"]["template"] = {{"metadata", {{"labels", labels}}}, {"spec", pod}};

    // The policy comes first, but a network plugin takes an unknown time to enforce it. Only one that is
    // already in force isolates a pod from its start: deploy/isolate-jobs.yaml, which selects by the label
    // agtsbx/run.
    std::string text = yaml_document(network_policy(plan, metadata, selector));
    if (!files.empty()) {
        text += yaml_document({{"apiVersion", "v1"},
                               {"kind", "ConfigMap"},
                               {"metadata", metadata},
                               {"immutable", true},
                               {"data", files}});
    }
    return {text + yaml_document(job), not_held};
}

} // namespace agtsbx
