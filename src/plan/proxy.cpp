// HTTPS_PROXY and NO_PROXY, read as curl reads them.

#include "plan/network_plan.h"

#include <charconv>

namespace agtsbx {
namespace {

std::string percent_decoded(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        unsigned char byte = 0;
        const char* digits = text.data() + at + 1;
        const bool encoded = text[at] == '%' && at + 2 < text.size() &&
                             std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
        plain += encoded ? static_cast<char>(byte) : text[at];
        at += encoded ? 2 : 0;
    }
    return plain;
}

/// As parse_network_rule, but with no ports unless one is written, and with localhost.
std::optional<NetworkRule> parse_host(const std::string& text) {
    try {
        const bool is_localhost = lowercase(text) == "localhost" || lowercase(text).starts_with("localhost:");
        NetworkRule rule = parse_network_rule(
            is_localhost ? "127.0.0.1" + text.substr(std::min(text.find(':'), text.size())) : text, "");
        if (rule.ports.size() > 1) {
            rule.ports.clear();
        }
        return rule;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

/// "example.com", ".example.com" and "*.example.com" all stand for the domain and its subdomains.
NetworkRules parse_exceptions(const std::string& list) {
    NetworkRules rules;
    for (const std::string& entry : split(list, ", ")) {
        const std::size_t start = entry == "*" ? 0 : entry.find_first_not_of("*.");
        if (std::optional<NetworkRule> rule =
                start == std::string::npos ? std::nullopt : parse_host(entry.substr(start))) {
            rules.push_back(*rule);
            if (rule->kind == NetworkRule::Kind::name) {
                rule->kind = NetworkRule::Kind::subdomains;
                rules.push_back(*rule);
            }
        }
    }
    return rules;
}

} // namespace

std::optional<Proxy> parse_proxy(const std::string& url, const std::string& exceptions) {
    if (url.empty()) {
        return std::nullopt;
    }
    Proxy proxy;
    proxy.bypassed = parse_exceptions(exceptions);
    const std::size_t scheme_end = url.find("://");
    std::string rest = scheme_end == std::string::npos ? url : url.substr(scheme_end + 3);
    if (const std::size_t at = rest.rfind('@'); at != std::string::npos) {
        proxy.credentials = percent_decoded(rest.substr(0, at));
        rest.erase(0, at + 1);
    }
    const std::optional<NetworkRule> server = parse_host(rest.substr(0, rest.find('/')));
    const bool is_http = scheme_end == std::string::npos || lowercase(url).starts_with("http://");
    if (!is_http || !server ||
        (server->kind != NetworkRule::Kind::name && server->kind != NetworkRule::Kind::range)) {
        proxy.complaint =
            "HTTPS_PROXY is not of the form http://[USER:PASSWORD@]HOST[:PORT]"; // It may hold a password.
        return proxy;
    }
    constexpr Port default_port = 80;
    proxy.server = {server->name, server->range.first,
                    server->ports.empty() ? default_port : server->ports.front()};
    return proxy;
}

bool bypasses(const Proxy& proxy, const Destination& destination) {
    // To a proxy, these addresses would mean its own machine.
    return (destination.name.empty() && reach_of(destination.address) == Reach::this_machine) ||
           std::ranges::any_of(proxy.bypassed, [&](const NetworkRule& rule) {
               return (rule.ports.empty() || contains(rule.ports, destination.port)) &&
                      covers(rule, destination.name, destination.address);
           });
}

} // namespace agtsbx
