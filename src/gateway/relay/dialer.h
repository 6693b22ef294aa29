#pragma once

#include "gateway/dns/resolver.h"
#include "gateway/reporter.h"
#include "plan/network_plan.h"

namespace agtsbx {

/// Makes the real connections. Any thread may use it.
class Dialer {
public:
    Dialer(const NetworkPlan& plan, Resolver& resolver, const GatewayReporter& reporter)
        : plan_(plan), resolver_(resolver), reporter_(reporter) {}

    /// The addresses that the rules let a destination be reached at; none if only a proxy can tell.
    /// If it is not allowed, it reports a denial and returns nothing. It never waits for the network.
    [[nodiscard]] std::optional<std::vector<Address>> vet(const Destination& destination);
    /// The same judgement without a record: fills in the addresses, and returns the denial if there is one.
    [[nodiscard]] std::optional<Denial> judge(const Destination& destination, std::vector<Address>& vetted);

    /// Connects to vetted addresses, or through the proxy. Throws if that fails.
    [[nodiscard]] Fd dial(const Destination& destination, const std::vector<Address>& vetted);

    [[nodiscard]] bool uses_proxy(const Destination& destination) const;

private:
    [[nodiscard]] bool is_own(const Address& address);
    [[nodiscard]] Fd tunnel_to(const Destination& destination, const Proxy& proxy);

    const NetworkPlan& plan_;
    Resolver& resolver_;
    const GatewayReporter& reporter_;
    std::mutex mutex_;
    std::vector<Address> own_addresses_;
    Instant own_addresses_until_;
};

} // namespace agtsbx
