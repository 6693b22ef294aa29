#pragma once

#include "model/network.h"
#include "os/fd.h"

#include <set>
#include <tuple>

namespace agtsbx {

/// One of the command's TCP sockets: the address and port that it leads to, and its own port.
using SocketKey = std::tuple<Address, Port, Port>;

/// The command's socket that one of the gateway's is connected to.
[[nodiscard]] SocketKey key_of_peer(int socket);

/// The kernel's list of the TCP sockets in the sandbox's network. Only that tells a connection that the
/// command has closed from one that it has half-closed: both send the same packet.
class SocketTable {
public:
    SocketTable() = default;
    /// For the network namespace that this process is in now.
    [[nodiscard]] static SocketTable open_own();

    [[nodiscard]] std::vector<int> descriptors() const { return {four_.get(), six_.get()}; }
    /// The sockets that some process holds, or can still accept. Nothing if the list cannot be read.
    [[nodiscard]] std::optional<std::set<SocketKey>> open_sockets() const;

private:
    Fd four_;
    Fd six_; ///< Empty if the host has no IPv6.
};

} // namespace agtsbx
