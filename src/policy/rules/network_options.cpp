#include "policy/rules/network_options.h"

namespace agtsbx {
namespace {

/// The first option that needs a way out through the gateway; empty if there is none.
std::string outward_option(const Request& request) {
    if (!request.network_rules.empty()) {
        return "--allow-net";
    }
    return request.secrets.empty() ? "" : "--secret";
}

/// The first option that needs the gateway for anything.
std::string gateway_option(const Request& request) {
    if (!request.host_ports.empty() || !request.published_ports.empty()) {
        return request.host_ports.empty() ? "--publish" : "--host-port";
    }
    return outward_option(request);
}

/// Kubernetes has a NetworkPolicy in the gateway's place.
bool can_filter_hosts(const Request& request) {
    return request.export_format ? request.export_format != ExportFormat::oci : request.backend.builds_root;
}

void refuse_forbidden_options(const Request& request, Ring ring) {
    const NetworkMode mode = request.network.value_or(NetworkMode::none);
    const std::string option =
        mode == NetworkMode::none ? gateway_option(request) : "--network " + word_for(mode);
    if (mode == NetworkMode::host && ring != Ring::privileged) {
        throw RingBreach(
            1, "--network host is refused: ring {} never has the host's own network; --ring 1 allows it",
            number_of(ring));
    }
    if (!option.empty() && ring == Ring::confined) {
        throw RingBreach(2, "{} is refused: ring 3 has no network; --ring 2 allows it", option);
    }
    if (!option.empty() && !request.backend.has_namespaces) {
        throw Refusal(Reason::backend_unsupported,
                      "{} needs a network namespace, which --backend landlock lacks", option);
    }
    if (!option.empty() && mode != NetworkMode::host && !can_filter_hosts(request)) {
        throw Refusal(Reason::backend_unsupported,
                      "{} needs the gateway, which {} lacks; --backend native, oci and gvisor have it",
                      option, request.backend_text());
    }
    if (request.network == NetworkMode::none && !outward_option(request).empty()) {
        throw InputError("{} and --network none contradict each other", outward_option(request));
    }
}

void override_network(Profile& profile, const Request& request) {
    if (request.network) {
        profile.network = {*request.network, "--network"};
    } else if (const std::string option = outward_option(request); !option.empty()) {
        profile.network = {NetworkMode::allowlist, option};
    }
    if (!request.network_rules.empty()) {
        replace_wildcard(profile.network_rules, request.network_rules);
    }
    for (const SecretRule& secret : request.secrets) {
        profile.network_rules.push_back(secret.rule);
    }
    if (request.network == NetworkMode::none || request.network == NetworkMode::host) {
        profile.published_ports.clear();
    }
    for (const Port port : request.published_ports) {
        add_once(profile.published_ports, port);
    }
}

} // namespace

void apply_network_options(Policy& policy) {
    const Request& request = policy.request;
    Profile& profile = policy.agent_trust.profile;
    refuse_forbidden_options(request, policy.ring());
    override_network(profile, request);

    if (policy.ring() == Ring::confined || !request.backend.has_namespaces) {
        profile.network = {NetworkMode::none,
                           policy.ring() == Ring::confined ? "ring 3" : "--backend landlock"};
        profile.published_ports.clear();
    } else if (profile.network.value == NetworkMode::host && policy.ring() != Ring::privileged) {
        policy.notices.push_back(fmt::format(
            "network.mode is host ({}), but ring 2 reaches only public hosts, through the gateway",
            profile.network.origin));
        profile.network = {NetworkMode::allowlist, "ring 2"};
        profile.network_rules = {parse_network_rule("*", "ring 2")};
    }
    if (!can_filter_hosts(request) &&
        (profile.network.value == NetworkMode::allowlist || !profile.published_ports.empty())) {
        policy.notices.push_back(
            fmt::format("there is no network, because {} lacks the gateway; --network none says that is fine",
                        request.backend_text()));
        profile.network = {NetworkMode::none, request.backend_text()};
        profile.published_ports.clear();
    }
    if (profile.network.value == NetworkMode::host &&
        (!gateway_option(request).empty() || !profile.published_ports.empty())) {
        throw InputError("{} has no effect with the host's own network", profile.published_ports.empty()
                                                                             ? gateway_option(request)
                                                                             : "--publish (network.ports)");
    }
    if (profile.network.value != NetworkMode::allowlist) {
        profile.network_rules.clear();
    }
}

} // namespace agtsbx
