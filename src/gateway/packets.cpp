#include "gateway/packets.h"

#include "gateway/sockets.h"

#include <cstring>

namespace agtsbx {
namespace {

constexpr std::size_t v4_header = 20;
constexpr std::size_t tcp_header = 20;
constexpr std::size_t udp_header = 8;
constexpr std::size_t checksum_offset = 16;

std::optional<IpPacket> parse_segment(std::string_view segment, bool is_tcp, const Address& source,
                                      const Address& destination) {
    if (segment.size() < (is_tcp ? tcp_header : udp_header)) {
        return std::nullopt;
    }
    return IpPacket{is_tcp,
                    source,
                    destination,
                    static_cast<Port>(big_endian_at(segment, 0, 2)),
                    static_cast<Port>(big_endian_at(segment, 2, 2)),
                    big_endian_at(segment, 4, 4),
                    std::string(segment)};
}

/// An IPv6 raw socket gives the addresses apart from the bytes.
std::optional<IpPacket> parse_ipv6_message(const msghdr& message, std::string_view segment, bool is_tcp,
                                           const Address& source) {
    const cmsghdr* information = CMSG_FIRSTHDR(&message);
    if (information == nullptr || information->cmsg_type != IPV6_PKTINFO) {
        return std::nullopt;
    }
    Address destination;
    std::memcpy(destination.bytes.data(), CMSG_DATA(information), destination.bytes.size());
    return source.is_v4() || destination.is_v4() ? std::nullopt
                                                 : parse_segment(segment, is_tcp, source, destination);
}

std::string bytes_of(const Address& address) {
    return {address.bytes.begin() + (address.is_v4() ? 12 : 0), address.bytes.end()};
}

std::uint32_t checksum(std::string bytes) {
    bytes.resize(bytes.size() + bytes.size() % 2);
    std::uint32_t sum = 0;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        sum += big_endian_at(bytes, at, 2);
        sum = (sum & 0xffffU) + (sum >> 16U);
    }
    return ~sum;
}

/// The kernel fills in the IPv4 header's own checksum.
std::string tcp_packet(const Address& source, const Address& destination, std::string segment) {
    constexpr std::size_t hops = 64;
    const std::string addresses = bytes_of(source) + bytes_of(destination);
    segment.replace(checksum_offset, 2, big_endian(0, 2));
    const std::string pseudo_header = addresses + big_endian(IPPROTO_TCP, 2) + big_endian(segment.size(), 2);
    segment.replace(checksum_offset, 2, big_endian(checksum(pseudo_header + segment), 2));
    const std::string header = source.is_v4()
                                   ? big_endian(0x4500, 2) + big_endian(v4_header + segment.size(), 2) +
                                         big_endian(0, 4) + big_endian(hops, 1) + big_endian(IPPROTO_TCP, 1) +
                                         big_endian(0, 2)
                                   : big_endian(0x60000000, 4) + big_endian(segment.size(), 2) +
                                         big_endian(IPPROTO_TCP, 1) + big_endian(hops, 1);
    return header + addresses + segment;
}

} // namespace

std::uint32_t big_endian_at(std::string_view bytes, std::size_t offset, std::size_t size) {
    std::uint32_t number = 0;
    for (const char byte : bytes.substr(offset, size)) {
        number = number << 8U | static_cast<unsigned char>(byte);
    }
    return number;
}

std::string big_endian(std::size_t number, std::size_t size) {
    std::string bytes(size, '\0');
    for (; size > 0; number >>= 8U) {
        bytes[--size] = static_cast<char>(number & 0xffU);
    }
    return bytes;
}

std::optional<IpPacket> parse_ipv4_packet(std::string_view bytes, bool is_tcp) {
    const std::size_t header = (big_endian_at(bytes, 0, 1) & 0xfU) * 4;
    if (header < v4_header || bytes.size() < header) {
        return std::nullopt;
    }
    return parse_segment(bytes.substr(header), is_tcp, Address::from_v4(big_endian_at(bytes, 12, 4)),
                         Address::from_v4(big_endian_at(bytes, 16, 4)));
}

std::optional<IpPacket> receive_packet(const Watcher& watcher) {
    std::array<char, 2048> buffer;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> control{};
    SocketAddress source;
    iovec vector{buffer.data(), buffer.size()};
    msghdr message{source.raw(), source.size(), &vector, 1, control.data(), control.size(), 0};
    const ssize_t size = recvmsg(watcher.socket.get(), &message, 0);
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    return watcher.v4 ? parse_ipv4_packet(bytes, watcher.is_tcp)
                      : parse_ipv6_message(message, bytes, watcher.is_tcp, source.address());
}

std::string repeated(const IpPacket& syn) {
    return tcp_packet(syn.source, syn.destination, syn.segment);
}

std::string reset_for(const IpPacket& syn) {
    constexpr std::size_t five_words_with_reset_and_ack = 0x5014;
    return tcp_packet(syn.destination, syn.source,
                      big_endian(syn.destination_port, 2) + big_endian(syn.source_port, 2) +
                          big_endian(0, 4) + big_endian(syn.sequence + 1, 4) +
                          big_endian(five_words_with_reset_and_ack, 2) + big_endian(0, 6));
}

} // namespace agtsbx
