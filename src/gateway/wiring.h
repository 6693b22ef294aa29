#pragma once

// The sandbox's one interface leads to a second, empty namespace that answers for every address. The
// gateway's sockets are made there and then used from outside, so nothing is ever routed to the host.
//
// The listeners ignore a SYN from the sandbox. The gateway sees it on a raw socket, makes the real
// connection, and only then repeats the SYN to the listener, or answers with a reset. So connect()
// succeeds inside exactly when it has succeeded outside.

#include "gateway/packets.h"
#include "gateway/relay/socket_table.h"
#include "plan/network_plan.h"

namespace agtsbx {

struct HostService {
    Fd listener; ///< On the sandbox's loopback.
    Destination destination;
};

struct GatewaySockets {
    std::vector<Watcher> watchers;
    Fd raw_v4;
    Fd raw_v6;
    Fd name_server;
    std::vector<Fd> listeners; ///< For each allowed port.
    std::vector<HostService> host_services;
    SocketTable table;
};

struct Wiring {
    Fd sandbox_namespace;
    GatewaySockets gateway;
    SocketTable table_for_published; ///< Two processes cannot share one place in a file.
};

/// Makes the network namespaces, and leaves the calling process in the sandbox's. It must be in the
/// sandbox's user namespace, with its capabilities.
[[nodiscard]] Wiring wire_network(const NetworkPlan& plan);

} // namespace agtsbx
