#pragma once

#include "model/network.h"
#include "os/environment.h"

namespace agtsbx {

/// The addresses between sandbox and gateway. They are from ranges that no real network routes.
namespace inner_network {
constexpr std::uint32_t name_server = 0xc6120001;    // 198.18.0.1
constexpr std::uint32_t sandbox = 0xc6120002;        // 198.18.0.2
constexpr std::uint32_t first_stand_in = 0xc6120100; // 198.18.1.0
constexpr std::string_view sandbox_v6 = "fd61:6774:7362::2";
} // namespace inner_network

/// A company's proxy, from the caller's HTTPS_PROXY or ALL_PROXY, and NO_PROXY.
struct Proxy {
    Destination server;
    std::string credentials; ///< "user:password", or empty.
    NetworkRules bypassed;   ///< A rule without ports is for all.
    std::string complaint;   ///< Set if the variable cannot be used. Connections then fail, and say why.
};

struct NetworkPlan {
    NetworkMode mode = NetworkMode::none;
    bool loopback = false;
    NetworkRules rules;
    std::vector<Destination> host_services; ///< Each is offered at its own address on the sandbox's loopback.
    std::vector<Port> published_ports;
    std::vector<SecretRule> secrets;
    std::optional<Proxy> proxy;

    /// Whether the sandbox has an interface that leads to the gateway.
    [[nodiscard]] bool has_route() const { return mode == NetworkMode::allowlist; }
};

/// Nothing if the variables name none.
[[nodiscard]] std::optional<Proxy> proxy_in(const Environment& environment);
/// Nothing if the URL is empty. A complaint names `variable`.
[[nodiscard]] std::optional<Proxy> parse_proxy(const std::string& url, const std::string& exceptions,
                                               std::string_view variable = "HTTPS_PROXY");
[[nodiscard]] bool bypasses(const Proxy& proxy, const Destination& destination);

} // namespace agtsbx
