#pragma once

// Which hosts may be reached, decided from names, addresses and ports alone.

#include "model/address.h"
#include "model/denial.h"

namespace agtsbx {

using Port = std::uint16_t;

enum class NetworkMode { none, allowlist, host };
template <>
inline constexpr std::string_view enum_words<NetworkMode> = "none allowlist host";

struct NetworkRule {
    enum class Kind { anything, subdomains, name, range };
    Kind kind = Kind::name;
    std::string name; ///< Normalised. For `subdomains`, the domain.
    AddressRange range;
    std::vector<Port> ports;
    std::string text;
    std::string origin;
    bool public_only = false; ///< It reaches no further than a wildcard does, whatever its kind.
};

using NetworkRules = std::vector<NetworkRule>;

/// A variable whose value stays outside, and is put into requests to one host.
struct SecretRule {
    std::string variable;
    NetworkRule rule; ///< Names one host.
    std::string host;
    Port tls_port = 0;
};

/// What the command asks to reach.
struct Destination {
    std::string name; ///< Normalised; empty if the command dialled an address.
    Address address;
    Port port = 0;

    [[nodiscard]] std::string host() const { return name.empty() ? text_of(address) : name; }
    [[nodiscard]] std::string text() const;
};

/// The one reading of a host's name: lower case, no final dot. Nothing if it is not a name, or could be
/// taken for an address.
[[nodiscard]] std::optional<std::string> normalise_host_name(std::string_view text);

[[nodiscard]] Port parse_port(std::string_view text);
/// *, *.DOMAIN, HOST, ADDRESS or ADDRESS/BITS, each with an optional :PORT; IPv6 then needs brackets.
[[nodiscard]] NetworkRule parse_network_rule(std::string_view text, std::string_view origin);
/// NAME@HOST or NAME@HOST:PORT.
[[nodiscard]] SecretRule parse_secret(std::string_view text);

/// Adds rules to a list, in place of a "*" that it held.
void replace_wildcard(NetworkRules& rules, const NetworkRules& more);

/// Rules that allow only what both lists do.
[[nodiscard]] NetworkRules common_rules(const NetworkRules& rules, const NetworkRules& others);

/// Whether a rule's pattern covers a name or, if the name is empty, an address. Ports aside.
[[nodiscard]] bool covers(const NetworkRule& rule, const std::string& name, const Address& address);

/// Judges a name before it is looked up.
[[nodiscard]] std::optional<Denial> judge_name(const NetworkRules& rules, const std::string& name);
/// Judges a connection to a name whose address only a proxy will learn.
[[nodiscard]] std::optional<Denial> judge_unresolved(const NetworkRules& rules,
                                                     const Destination& destination);
/// Judges a connection to the very address that would be connected to. `is_own` says that it is one of the
/// host's.
[[nodiscard]] std::optional<Denial> judge_connection(const NetworkRules& rules,
                                                     const Destination& destination, bool is_own);

} // namespace agtsbx
