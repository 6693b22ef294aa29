#include "model/network.h"

#include "base/cancellation.h"

#include <set>
#include <tuple>

namespace agtsbx {
namespace {

using RuleKind = NetworkRule::Kind;

constexpr Port ssh_port = 22;
constexpr Port http_port = 80;
constexpr Port https_port = 443;
Rule unlisted() {
    return {"network.allow", "not in the list"};
}

/// Splits "HOST:PORT" and "[ADDRESS]:PORT". More than one colon without brackets is an IPv6 address.
std::pair<std::string_view, std::optional<Port>> split_port(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const bool has_port = text.starts_with('[') ? colon != std::string_view::npos && text[colon - 1] == ']'
                                                : std::ranges::count(text, ':') == 1;
    std::string_view host = has_port ? text.substr(0, colon) : text;
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    return {host, has_port ? std::optional(parse_port(text.substr(colon + 1))) : std::nullopt};
}

/// The narrowest rule that would allow it.
std::string hint_for(const Destination& destination) {
    const bool usual_port = destination.port == http_port || destination.port == https_port;
    return "--allow-net " + command_line({usual_port ? destination.host() : destination.text()});
}

bool has_rule(const NetworkRules& rules, const Destination& to, const std::vector<RuleKind>& kinds) {
    return std::ranges::any_of(rules, [&](const NetworkRule& rule) {
        return contains(kinds, rule.public_only ? RuleKind::anything : rule.kind) &&
               contains(rule.ports, to.port) && covers(rule, to.name, to.address);
    });
}

Denial denial_of(const Destination& destination, Rule rule, std::string hint) {
    return {DenialKind::network, destination.text(), {}, std::move(rule), std::move(hint)};
}

/// Whether one rule's pattern covers every host that another's does. Ports aside.
bool includes_hosts(const NetworkRule& outer, const NetworkRule& inner) {
    switch (inner.kind) {
    case RuleKind::anything: return outer.kind == RuleKind::anything;
    case RuleKind::subdomains: return outer.kind != RuleKind::name && covers(outer, "." + inner.name, {});
    case RuleKind::name: return covers(outer, inner.name, {});
    case RuleKind::range: break;
    }
    // Only a rule for the very address reaches this machine, and "*" reaches only public ones.
    const Reach reach = reach_of(inner.range.first);
    if (outer.kind != RuleKind::range) {
        return outer.kind == RuleKind::anything && reach == Reach::public_network;
    }
    const bool names_this_machine = inner.range.prefix_bits == 128 && reach == Reach::this_machine;
    return outer.range.holds(inner.range.first) && outer.range.prefix_bits <= inner.range.prefix_bits &&
           (!names_this_machine || outer.range.prefix_bits == 128);
}

/// What is left of a rule under one that includes its hosts.
NetworkRule limited_by(const NetworkRule& outer, NetworkRule rule) {
    std::erase_if(rule.ports, [&](Port port) { return !contains(outer.ports, port); });
    rule.public_only = rule.public_only || outer.public_only || outer.kind == RuleKind::anything ||
                       outer.kind == RuleKind::subdomains;
    return rule;
}

} // namespace

std::string Destination::text() const {
    return contains(host(), ':') ? fmt::format("[{}]:{}", host(), port) : fmt::format("{}:{}", host(), port);
}

std::optional<std::string> normalise_host_name(std::string_view text) {
    constexpr std::size_t longest_name = 253;
    constexpr std::size_t longest_label = 63;
    const std::string name = lowercase(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0)));
    const Strings labels = split(name, ".");
    const bool well_formed = !labels.empty() && name.size() <= longest_name && join(labels, ".") == name &&
                             std::ranges::all_of(labels, [](const std::string& label) {
                                 return is_word(label, "-_") && label.size() <= longest_label;
                             });
    // A resolver or a proxy may read "2130706433" or "0x7f.1" as an address.
    if (!well_formed || labels.back().find_first_not_of("0123456789") == std::string::npos ||
        labels.back().starts_with("0x")) {
        return std::nullopt;
    }
    return name;
}

Port parse_port(std::string_view text) {
    const std::uint64_t port = to_unsigned(trim(text)).value_or(0);
    if (port == 0 || port > UINT16_MAX) {
        throw InputError("{} is not a port from 1 to 65535", quote(text));
    }
    return static_cast<Port>(port);
}

NetworkRule parse_network_rule(std::string_view text, std::string_view origin) {
    text = trim(text);
    if (text.find("://") != std::string_view::npos) {
        throw InputError("{} is a URL; give its host, or HOST:PORT", quote(text));
    }
    const auto [host, port] = split_port(text);
    NetworkRule rule{RuleKind::name, "", {}, {http_port, https_port}, lowercase(text), std::string(origin)};
    const bool has_wildcard = host.starts_with("*.");
    if (host == "*") {
        rule.kind = RuleKind::anything;
        rule.ports.push_back(ssh_port);
    } else if (const std::optional<AddressRange> range = parse_range(host)) {
        rule.kind = RuleKind::range;
        rule.range = *range;
    } else if (const std::optional<std::string> name =
                   normalise_host_name(host.substr(has_wildcard ? 2 : 0))) {
        rule.kind = has_wildcard ? RuleKind::subdomains : RuleKind::name;
        rule.name = *name;
    } else {
        throw InputError(
            "{} is not a HOST, *.DOMAIN, address or range; give one at a time, and an international "
            "name in its xn-- form",
            quote(text));
    }
    if (rule.name == "localhost") {
        throw InputError(
            "localhost is the sandbox's own; reach a service on the host's with --host-port PORT");
    }
    if (port) {
        rule.ports = {*port};
    }
    return rule;
}

SecretRule parse_secret(std::string_view text) {
    const std::size_t at = text.find('@');
    // Whatever was given may be the secret itself, so it is not repeated.
    if (at == std::string_view::npos || !is_word(text.substr(0, at), "_")) {
        throw InputError("give NAME@HOST, where NAME is a variable that holds the secret");
    }
    SecretRule secret{std::string(text.substr(0, at)), parse_network_rule(text.substr(at + 1), "--secret"),
                      ""};
    const NetworkRule& rule = secret.rule;
    if (rule.kind != RuleKind::name && (rule.kind != RuleKind::range || rule.range.prefix_bits != 128)) {
        throw InputError("a secret is for one host, and {} is more", quote(rule.text));
    }
    secret.host = rule.kind == RuleKind::name ? rule.name : text_of(rule.range.first);
    secret.tls_port = rule.ports.back();
    if (secret.tls_port == http_port) {
        throw InputError("a secret is only sent over TLS, which port 80 does not speak");
    }
    return secret;
}

void replace_wildcard(NetworkRules& rules, const NetworkRules& more) {
    std::erase_if(rules, [](const NetworkRule& rule) { return rule.text == "*"; });
    append(rules, more);
}

NetworkRules common_rules(const NetworkRules& rules, const NetworkRules& others) {
    NetworkRules common;
    std::set<std::tuple<std::string, std::vector<Port>, bool>> known;
    for (const NetworkRule& rule : rules) {
        cancellation_point();
        for (const NetworkRule& other : others) {
            const bool is_inner = includes_hosts(other, rule);
            if (is_inner || includes_hosts(rule, other)) {
                NetworkRule shared = is_inner ? limited_by(other, rule) : limited_by(rule, other);
                if (!shared.ports.empty() &&
                    known.emplace(shared.text, shared.ports, shared.public_only).second) {
                    common.push_back(std::move(shared));
                }
            }
        }
    }
    return common;
}

bool covers(const NetworkRule& rule, const std::string& name, const Address& address) {
    switch (rule.kind) {
    case RuleKind::anything: return true;
    case RuleKind::subdomains: return name.ends_with("." + rule.name);
    case RuleKind::name: return name == rule.name;
    case RuleKind::range: break;
    }
    return name.empty() && rule.range.holds(address);
}

std::optional<Denial> judge_name(const NetworkRules& rules, const std::string& name) {
    if (std::ranges::any_of(rules, [&](const NetworkRule& rule) { return covers(rule, name, {}); })) {
        return std::nullopt;
    }
    return Denial{DenialKind::network, name, {}, unlisted(), "--allow-net " + name};
}

std::optional<Denial> judge_unresolved(const NetworkRules& rules, const Destination& destination) {
    // A name of one label, or with one of these endings, is some machine on the proxy's own network.
    const std::size_t dot = destination.name.rfind('.');
    const bool may_be_public =
        dot != std::string::npos &&
        !contains(split("arpa corp home internal intranet lan local localdomain localhost svc"),
                  destination.name.substr(dot + 1));
    if (has_rule(rules, destination, {RuleKind::name}) ||
        (may_be_public && has_rule(rules, destination, {RuleKind::anything, RuleKind::subdomains}))) {
        return std::nullopt;
    }
    return denial_of(destination, unlisted(), hint_for(destination));
}

std::optional<Denial> judge_connection(const NetworkRules& rules, const Destination& destination,
                                       bool is_own) {
    const Destination bare{"", destination.address, destination.port};
    const Reach reach = reach_of(destination.address);
    const bool by_name = has_rule(rules, destination, {RuleKind::name});
    const bool by_wildcard = has_rule(rules, destination, {RuleKind::anything, RuleKind::subdomains});
    const bool by_range = has_rule(rules, bare, {RuleKind::range});
    const bool by_address = std::ranges::any_of(rules, [&](const NetworkRule& rule) {
        return rule.range.prefix_bits == 128 && has_rule({rule}, bare, {RuleKind::range});
    });
    const std::string address = text_of(destination.address);

    if (reach == Reach::nowhere) {
        return denial_of(destination, {"", address + " is not a host's address"}, "");
    }
    if (!by_name && !by_wildcard && !by_range) {
        return denial_of(destination, unlisted(), hint_for(destination));
    }
    if (reach == Reach::this_machine && !by_address) {
        return denial_of(destination,
                         {"network.allow", address + " is loopback or link-local, and not listed itself"},
                         hint_for(bare));
    }
    if ((reach == Reach::private_network || is_own) && !by_name && !by_range) {
        return denial_of(destination,
                         {"network.allow", fmt::format("a wildcard never reaches {}, which is {}", address,
                                                       is_own ? "the host's own" : "private")},
                         hint_for(destination));
    }
    return std::nullopt;
}

} // namespace agtsbx
