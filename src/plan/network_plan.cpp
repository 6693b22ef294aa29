// The sandbox's network, and the files and variables by which programs find their way in it.

#include "base/paths.h"
#include "plan/draft.h"

namespace agtsbx {
namespace {

constexpr std::string_view bundle_variables =
    "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO AWS_CA_BUNDLE "
    "NODE_EXTRA_CA_CERTS";

/// The sandbox has a loopback of its own, so the host's can be reached only where the gateway listens on it.
void add_host_services(NetworkPlan& network, const std::vector<Port>& host_ports) {
    std::vector<Destination> services;
    for (const NetworkRule& rule : network.rules) {
        if (rule.kind == NetworkRule::Kind::range && rule.range.prefix_bits == 128 &&
            is_loopback(rule.range.first)) {
            std::ranges::transform(rule.ports, std::back_inserter(services), [&](Port port) {
                return Destination{"", rule.range.first, port};
            });
        }
    }
    for (const Port port : host_ports) {
        services.push_back({"localhost", Address::from_v4(0x7f000001), port});
    }
    for (const Destination& service : services) {
        if (contains(network.published_ports, service.port)) {
            throw InputError("port {} cannot be both the host's and published from the sandbox",
                             service.port);
        }
        if (std::ranges::none_of(network.host_services, [&](const Destination& other) {
                return other.address == service.address && other.port == service.port;
            })) {
            network.host_services.push_back(service);
        }
    }
}

void put_etc_file(Draft& draft, const std::string& path, const std::string& content, const Cause& why) {
    if (draft.has_image()) {
        return; // The engine makes these.
    }
    if (draft.plan.view.shows("/etc") && !link_status_of(path)) {
        draft.plan.notices.push_back(
            fmt::format("the host has no {}, so the sandbox's cannot be put in its place", path));
    } else {
        draft.plan.view.put(path, file_node(content, why));
    }
}

/// Inside, the run's authority is trusted beside those that the caller trusts.
void trust_run_authority(Draft& draft) {
    Plan& plan = draft.plan;
    const std::string bundle = plan.places.own + "/certificates.pem";
    plan.view.put(bundle, file_node(draft.inputs.certificates, Cause::asked_by("--secret")));
    for (const std::string& variable : split(bundle_variables)) {
        plan.environment[variable] = bundle;
    }
}

} // namespace

void plan_network(Draft& draft) {
    if (!draft.has_namespaces()) {
        return;
    }
    NetworkPlan& network = draft.plan.network;
    const Profile& rules = draft.rules();
    network.mode = rules.network.value;
    network.published_ports = rules.published_ports;
    if (network.mode == NetworkMode::allowlist) {
        network.rules = rules.network_rules;
        network.secrets = draft.request().secrets;
        network.proxy = proxy_in(draft.host.environment);
        put_etc_file(draft, "/etc/resolv.conf",
                     fmt::format("nameserver {}\n", text_of(Address::from_v4(inner_network::name_server))),
                     "generated");
    } else if (network.mode == NetworkMode::host) {
        put_etc_file(draft, "/etc/resolv.conf", peek_file("/etc/resolv.conf").value_or(""),
                     Cause::asked_by("--network host"));
        put_etc_file(draft, "/etc/hosts", peek_file("/etc/hosts").value_or("") + "\n127.0.0.1 sandbox\n",
                     Cause::asked_by("--network host"));
    }
    add_host_services(network, draft.request().host_ports);
    network.loopback =
        rules.loopback.value || !network.host_services.empty() || !network.published_ports.empty();
    if (!network.secrets.empty()) {
        trust_run_authority(draft);
    }
}

} // namespace agtsbx
