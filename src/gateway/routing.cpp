#include "gateway/routing.h"

#include "base/error.h"

#include <cstring>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sys/socket.h>

namespace agtsbx {
namespace {

template <typename Plain>
std::string bytes_of(const Plain& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(unsigned short type, const std::string& payload) {
    std::string bytes =
        bytes_of(rtattr{static_cast<unsigned short>(RTA_LENGTH(payload.size())), type}) + payload;
    bytes.resize(RTA_ALIGN(bytes.size()));
    return bytes;
}

std::string address_bytes(const Address& address) {
    return bytes_of(address.bytes).substr(address.is_v4() ? 12 : 0);
}

unsigned char family_of(const Address& address) {
    return address.is_v4() ? AF_INET : AF_INET6;
}

unsigned char prefix_of(const AddressRange& range) {
    return static_cast<unsigned char>(range.prefix_bits - (range.first.is_v4() ? 96 : 0));
}

AddressRange everything(bool v4) {
    return v4 ? AddressRange{Address::from_v4(0), 96} : AddressRange{Address(), 0};
}

std::string link_with_flags(int interface, unsigned flags) {
    return bytes_of(ifinfomsg{AF_UNSPEC, 0, 0, interface, flags, flags});
}

} // namespace

Routing::Routing()
    : socket_(check(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "open netlink")) {}

void Routing::bring_up(int interface) {
    request(RTM_SETLINK, link_with_flags(interface, IFF_UP),
            interface == loopback ? "bring up the loopback" : "bring up an interface");
}

void Routing::add_pair(int interface, int other_namespace) {
    constexpr std::uint32_t largest_packet = 65520; // Fewer packets for bulk transfers.
    constexpr std::uint32_t one_queue = 1;
    const std::string end = link_with_flags(interface, IFF_NOARP) + attribute(IFLA_IFNAME, {"eth0\0", 5}) +
                            attribute(IFLA_ADDRESS, {"\x02\0\0\0\0\x01", 6}) +
                            attribute(IFLA_MTU, bytes_of(largest_packet)) +
                            attribute(IFLA_NUM_TX_QUEUES, bytes_of(one_queue)) +
                            attribute(IFLA_NUM_RX_QUEUES, bytes_of(one_queue));
    const std::string peer =
        attribute(VETH_INFO_PEER, end + attribute(IFLA_NET_NS_FD, bytes_of(other_namespace)));
    request(RTM_NEWLINK,
            end +
                attribute(IFLA_LINKINFO, attribute(IFLA_INFO_KIND, "veth") + attribute(IFLA_INFO_DATA, peer)),
            "make a veth pair for the gateway");
}

void Routing::add_address(int interface, const Address& address) {
    const ifaddrmsg header{family_of(address), prefix_of({address}), IFA_F_NODAD, RT_SCOPE_UNIVERSE,
                           static_cast<unsigned>(interface)};
    request(RTM_NEWADDR, bytes_of(header) + attribute(IFA_LOCAL, address_bytes(address)),
            "give the sandbox an address");
}

void Routing::add_default_route(int interface, bool v4) {
    add_route(everything(v4), interface, RT_TABLE_MAIN, RTN_UNICAST);
}

void Routing::claim_all_addresses_but(const Address& address, int interface) {
    add_route(everything(address.is_v4()), loopback, RT_TABLE_LOCAL, RTN_LOCAL);
    add_route({address}, interface, RT_TABLE_LOCAL, RTN_UNICAST);
}

void Routing::add_route(const AddressRange& to, int interface, unsigned char table, unsigned char type) {
    const unsigned char scope = type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_LINK;
    const rtmsg header{family_of(to.first), prefix_of(to), 0, 0, table, RTPROT_STATIC, scope, type, 0};
    request(RTM_NEWROUTE,
            bytes_of(header) + attribute(RTA_DST, address_bytes(to.first)) +
                attribute(RTA_OIF, bytes_of(interface)),
            "add a route for the gateway");
}

void Routing::request(unsigned short type, const std::string& body, std::string_view attempt) {
    const auto flags = static_cast<unsigned short>(NLM_F_REQUEST | NLM_F_ACK |
                                                   (type == RTM_SETLINK ? 0 : NLM_F_CREATE | NLM_F_EXCL));
    const std::string message =
        bytes_of(nlmsghdr{static_cast<unsigned>(NLMSG_LENGTH(body.size())), type, flags, 0, 0}) + body;
    struct {
        nlmsghdr header;
        nlmsgerr answer;
    } reply{};
    check(send(socket_.get(), message.data(), message.size(), 0), "{}", attempt);
    check(recv(socket_.get(), &reply, sizeof reply, 0), "{}", attempt);
    if (reply.answer.error != 0) {
        throw SystemError(-reply.answer.error, std::string(attempt));
    }
}

} // namespace agtsbx
