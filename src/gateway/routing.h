#pragma once

#include "model/address.h"
#include "os/fd.h"

namespace agtsbx {

/// Configures the network namespace that was current when it was made, over netlink.
class Routing {
public:
    Routing();

    static constexpr int loopback = 1;

    void bring_up(int interface);
    /// Makes a veth pair from here to another namespace. Both ends get the index `interface`, and one
    /// hardware address, so that they need no ARP.
    void add_pair(int interface, int other_namespace);
    void add_address(int interface, const Address& address);
    void add_default_route(int interface, bool v4);
    /// Makes every address this namespace's own, but for one that lies behind the interface.
    void claim_all_addresses_but(const Address& address, int interface);

private:
    void add_route(const AddressRange& to, int interface, unsigned char table, unsigned char type);
    void request(unsigned short type, const std::string& body, std::string_view attempt);

    Fd socket_;
};

} // namespace agtsbx
