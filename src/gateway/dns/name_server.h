#pragma once

#include "gateway/dns/messages.h"
#include "gateway/relay/dialer.h"
#include "gateway/relay/workers.h"
#include "gateway/sockets.h"

namespace agtsbx {

/// Answers the sandbox's DNS queries. An allowed name gets a stand-in address, by which the gateway later
/// knows what a connection is for. A refused name is not looked up.
class NameServer {
public:
    NameServer(const NetworkPlan& plan, int socket, Resolver& resolver, const Dialer& dialer,
               const GatewayReporter& reporter);

    /// Takes one query. Returns false if none was waiting.
    bool answer_next();
    /// What the command means by an address: the name that it stands for, or itself.
    [[nodiscard]] Destination destination_for(const Address& address, Port port);

private:
    struct Waiting {
        DnsQuery query;
        SocketAddress client;
    };

    [[nodiscard]] bool is_new_attempt(const DnsQuery& query);
    void await_lookup(const Waiting& waiting, const std::string& name);
    void look_up(const std::string& name);
    [[nodiscard]] Lookup look_up_outside(const std::string& name);
    void reply(const std::string& bytes, const SocketAddress& client) const;
    [[nodiscard]] std::optional<std::uint32_t> stand_in_for(const std::string& name);

    const NetworkPlan& plan_;
    int socket_;
    Resolver& resolver_;
    const Dialer& dialer_;
    const GatewayReporter& reporter_;
    Workers lookups_;
    std::map<std::string, std::uint32_t> first_types_; ///< Of recently refused names.
    std::atomic<bool> last_proxied_failed_ = false;
    std::mutex mutex_;
    std::multimap<std::string, Waiting> waiting_;
    Strings names_; ///< In the order of their stand-ins.
    std::map<std::string, std::uint32_t> stand_ins_;
};

} // namespace agtsbx
