// HTTPS_PROXY, ALL_PROXY and NO_PROXY, read as curl reads them for an https:// URL.

#include "plan/network_plan.h"

#include <charconv>

namespace agtsbx {
namespace {

std::string in_either_case(const Environment& environment, const std::string& name) {
    const std::string value = value_of(environment, lowercase(name));
    return value.empty() ? value_of(environment, name) : value;
}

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
    for (const std::string& entry : split(list, ", \t")) {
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

std::optional<Proxy> proxy_in(const Environment& environment) {
    const char* variable = in_either_case(environment, "HTTPS_PROXY").empty() ? "ALL_PROXY" : "HTTPS_PROXY";
    return parse_proxy(in_either_case(environment, variable), in_either_case(environment, "NO_PROXY"),
                       variable);
}

std::optional<Proxy> parse_proxy(const std::string& url, const std::string& exceptions,
                                 std::string_view variable) {
    if (url.empty()) {
        return std::nullopt;
    }
    Proxy proxy;
    proxy.bypassed = parse_exceptions(exceptions);
    const std::size_t scheme_end = url.find("://");
    std::string rest = scheme_end == std::string::npos ? url : url.substr(scheme_end + 3);
    if (const std::size_t at = rest.rfind('@'); at != std::string::npos) {
        const std::string login = rest.substr(0, at);
        proxy.credentials = percent_decoded(login) + (login.empty() || contains(login, ':') ? "" : ":");
        rest.erase(0, at + 1);
    }
    rest = rest.substr(0, rest.find_first_of("/?#"));
    const std::optional<NetworkRule> server =
        parse_host(rest.substr(0, rest.size() - (rest.ends_with(':') ? 1 : 0)));
    const bool is_http = scheme_end == std::string::npos || lowercase(url).starts_with("http://");
    if (!is_http || !server ||
        (server->kind != NetworkRule::Kind::name && server->kind != NetworkRule::Kind::range)) {
        // The value may hold a password, so it is not repeated.
        proxy.complaint = fmt::format("{} is not of the form http://[USER:PASSWORD@]HOST[:PORT]; to connect "
                                      "without a proxy, set NO_PROXY='*'",
                                      variable);
        return proxy;
    }
    constexpr Port default_port = 1080;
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
