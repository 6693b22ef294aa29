#include "gateway/wiring.h"

#include "gateway/routing.h"
#include "gateway/sockets.h"
#include "os/files.h"

#include <linux/filter.h>
#include <sched.h>
#include <set>
#include <tuple>

namespace agtsbx {
namespace {

constexpr int pair_interface = 2;
constexpr Port dns_port = 53;
constexpr int burst_bytes = 4 << 20; // Room for the packets of many connections at once.
constexpr std::uint32_t whole_packet = 0xffffffff;
constexpr std::uint32_t tcp_syn = 0x02;
constexpr std::uint32_t tcp_syn_and_ack = 0x12;
constexpr std::uint32_t tcp_flags_offset = 13;

std::uint32_t ancillary(int field) {
    return static_cast<std::uint32_t>(SKF_AD_OFF + field);
}

void attach_filter(const Fd& socket, std::vector<sock_filter> steps) {
    const sock_fprog program{static_cast<unsigned short>(steps.size()), steps.data()};
    check(setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program),
          "filter a gateway socket");
}

/// Only the gateway can send on this namespace's loopback.
void ignore_syn_unless_repeated(const Fd& listener) {
    attach_filter(listener, {
                                BPF_STMT(BPF_LD | BPF_B | BPF_ABS, tcp_flags_offset),
                                BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, tcp_syn, 0, 3),
                                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ancillary(SKF_AD_IFINDEX)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, Routing::loopback, 1, 0),
                                BPF_STMT(BPF_RET | BPF_K, 0),
                                BPF_STMT(BPF_RET | BPF_K, whole_packet),
                            });
}

Fd raw_socket(bool v4, int protocol) {
    return Fd(check(socket(v4 ? AF_INET : AF_INET6, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol),
                    "make the gateway's raw socket"));
}

/// A packet socket could do the work of all four, but closing one takes the kernel milliseconds.
Watcher make_watcher(bool v4, bool is_tcp) {
    constexpr std::uint32_t enough = 2048;
    Watcher watcher{raw_socket(v4, is_tcp ? IPPROTO_TCP : IPPROTO_UDP), v4, is_tcp};
    // Only an IPv4 socket is shown the IP header.
    const sock_filter skip_header =
        v4 ? sock_filter BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0) : sock_filter BPF_STMT(BPF_LDX | BPF_IMM, 0);
    attach_filter(watcher.socket, {
                                      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ancillary(SKF_AD_IFINDEX)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, pair_interface,
                                               static_cast<std::uint8_t>(is_tcp ? 0 : 4), 5),
                                      skip_header,
                                      BPF_STMT(BPF_LD | BPF_B | BPF_IND, tcp_flags_offset),
                                      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, tcp_syn_and_ack),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, tcp_syn, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, enough),
                                      BPF_STMT(BPF_RET | BPF_K, 0),
                                  });
    set_socket_option(watcher.socket.get(), SOL_SOCKET, SO_RCVBUF, burst_bytes);
    if (!v4) {
        set_socket_option(watcher.socket.get(), IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
    }
    return watcher;
}

Fd enter_new_namespace() {
    check(unshare(CLONE_NEWNET), "make the namespaces");
    return Fd(check(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace"));
}

/// These belong to the new namespace alone. A container may have /proc/sys read-only, and all works without
/// them.
void prefer(const std::string& setting, std::string_view value) {
    std::ignore = write_setting(AT_FDCWD, "/proc/sys/net/" + setting, value);
}

std::vector<Address> sandbox_addresses() {
    std::vector<Address> addresses = {Address::from_v4(inner_network::sandbox)};
    const bool host_has_ipv6 =
        trim(peek_file("/proc/sys/net/ipv6/conf/default/disable_ipv6").value_or("")) == "0";
    if (host_has_ipv6) {
        addresses.push_back(parse_address(inner_network::sandbox_v6).value_or(Address()));
    }
    return addresses;
}

/// Runs in the gateway's namespace.
void open_gateway_side(const NetworkPlan& plan, const std::vector<Address>& addresses, Routing& routing,
                       GatewaySockets& sockets) {
    routing.bring_up(Routing::loopback);
    routing.bring_up(pair_interface);
    prefer("ipv4/tcp_max_tw_buckets",
           "0"); // A closed connection must not stand in the way of its port's next one.
    std::set<Port> ports;
    for (const NetworkRule& rule : plan.rules) {
        ports.insert(rule.ports.begin(), rule.ports.end());
    }
    for (const Address& address : addresses) {
        routing.claim_all_addresses_but(address, pair_interface);
        (address.is_v4() ? sockets.raw_v4 : sockets.raw_v6) = raw_socket(address.is_v4(), IPPROTO_RAW);
        sockets.watchers.push_back(make_watcher(address.is_v4(), true));
        sockets.watchers.push_back(make_watcher(address.is_v4(), false));
        for (const Port port : ports) {
            ignore_syn_unless_repeated(sockets.listeners.emplace_back(
                listening_socket(address.is_v4() ? Address::from_v4(0) : Address(), port)));
        }
    }
    sockets.name_server = bound_socket(SOCK_DGRAM, Address::from_v4(inner_network::name_server), dns_port);
    set_socket_option(sockets.name_server.get(), SOL_SOCKET, SO_RCVBUF, burst_bytes);
}

void connect_to_gateway(const NetworkPlan& plan, Routing& sandbox, Wiring& wiring) {
    const std::vector<Address> addresses = sandbox_addresses();
    const Fd gateway_namespace = enter_new_namespace();
    Routing gateway;
    gateway.add_pair(pair_interface, wiring.sandbox_namespace.get());
    open_gateway_side(plan, addresses, gateway, wiring.gateway);
    check(setns(wiring.sandbox_namespace.get(), CLONE_NEWNET), "return to the sandbox's network");
    sandbox.bring_up(pair_interface);
    for (const Address& address : addresses) {
        sandbox.add_address(pair_interface, address);
        sandbox.add_default_route(pair_interface, address.is_v4());
    }
}

void offer_host_service(const Destination& service, std::vector<HostService>& services) {
    services.push_back({listening_socket(service.address, service.port), service});
    try {
        if (!service.name.empty()) { // Some clients try only the first address of "localhost".
            services.push_back(
                {listening_socket(parse_address("::1").value_or(Address()), service.port), service});
        }
    } catch (const SystemError&) {
        return; // The host has no IPv6.
    }
}

} // namespace

Wiring wire_network(const NetworkPlan& plan) {
    Wiring wiring{enter_new_namespace(), {}, {}};
    if (!plan.loopback && !plan.has_route()) {
        return wiring;
    }
    if (plan.has_route() || !plan.host_services.empty()) {
        wiring.gateway.table = SocketTable::open_own();
    }
    if (!plan.published_ports.empty()) {
        wiring.table_for_published = SocketTable::open_own();
    }
    Routing sandbox;
    if (plan.loopback) {
        sandbox.bring_up(Routing::loopback);
        prefer("ipv4/ip_unprivileged_port_start", "0");
    }
    if (plan.has_route()) {
        connect_to_gateway(plan, sandbox, wiring);
    }
    for (const Destination& service : plan.host_services) {
        offer_host_service(service, wiring.gateway.host_services);
    }
    return wiring;
}

} // namespace agtsbx
