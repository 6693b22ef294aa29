#pragma once

// The little of IP, TCP and UDP that the gateway reads and writes itself.

#include "model/network.h"
#include "os/fd.h"

namespace agtsbx {

/// A TCP SYN or a UDP datagram from the sandbox.
struct IpPacket {
    bool is_tcp = false;
    Address source;
    Address destination;
    Port source_port = 0;
    Port destination_port = 0;
    std::uint32_t sequence = 0;
    std::string segment; ///< From the TCP header on.
};

/// A raw socket that gets each SYN, or each UDP datagram, that the sandbox sends in one address family.
struct Watcher {
    Fd socket;
    bool v4 = true;
    bool is_tcp = true;
};

/// The next packet that is waiting and whole.
[[nodiscard]] std::optional<IpPacket> receive_packet(const Watcher& watcher);
/// Nothing if the bytes are cut short.
[[nodiscard]] std::optional<IpPacket> parse_ipv4_packet(std::string_view bytes, bool is_tcp);

/// The SYN again, as a whole IP packet with its checksum filled in.
[[nodiscard]] std::string repeated(const IpPacket& syn);
/// The IP packet that refuses the SYN.
[[nodiscard]] std::string reset_for(const IpPacket& syn);

/// A number of `size` bytes in network order, and the reverse.
[[nodiscard]] std::uint32_t big_endian_at(std::string_view bytes, std::size_t offset, std::size_t size);
[[nodiscard]] std::string big_endian(std::size_t number, std::size_t size);

} // namespace agtsbx
