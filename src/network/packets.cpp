#include "network/packets.h"

#include <netinet/in.h>

namespace agtsbx {
namespace {

constexpr std::size_t v4_header = 20;
constexpr std::size_t v6_header = 40;
constexpr std::size_t tcp_header = 20;
constexpr std::size_t udp_header = 8;
constexpr std::size_t checksum_offset = 16;

Address address_at(std::string_view bytes, std::size_t offset, bool v4) {
    Address address;
    if (v4) {
        return Address::from_v4(big_endian_at(bytes, offset, 4));
    }
    std::ranges::copy(bytes.substr(offset, address.bytes.size()), address.bytes.begin());
    return address;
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

std::optional<Packet> parse_packet(std::string_view bytes) {
    if (bytes.size() < v4_header + udp_header) {
        return std::nullopt;
    }
    const std::uint32_t version = big_endian_at(bytes, 0, 1) >> 4U;
    const bool v4 = version == 4;
    const std::size_t header = v4 ? (big_endian_at(bytes, 0, 1) & 0xfU) * 4 : v6_header;
    const std::uint32_t protocol = big_endian_at(bytes, v4 ? 9 : 6, 1);
    const bool is_later_fragment = v4 && (big_endian_at(bytes, 6, 2) & 0x1fffU) != 0;
    const bool is_tcp = protocol == IPPROTO_TCP;
    if ((!v4 && version != 6) || (!is_tcp && protocol != IPPROTO_UDP) || is_later_fragment ||
        header < v4_header || bytes.size() < header + (is_tcp ? tcp_header : udp_header)) {
        return std::nullopt;
    }
    const std::string_view segment = bytes.substr(header);
    Packet packet{is_tcp,
                  address_at(bytes, v4 ? 12 : 8, v4),
                  address_at(bytes, v4 ? 16 : 24, v4),
                  static_cast<Port>(big_endian_at(segment, 0, 2)),
                  static_cast<Port>(big_endian_at(segment, 2, 2)),
                  big_endian_at(segment, 4, 4),
                  std::string(segment)};
    const bool families_agree = packet.source.is_v4() == v4 && packet.destination.is_v4() == v4;
    return families_agree ? std::optional(packet) : std::nullopt;
}

std::string repeated(const Packet& syn) {
    return tcp_packet(syn.source, syn.destination, syn.segment);
}

std::string reset_for(const Packet& syn) {
    constexpr std::size_t five_words_with_reset_and_ack = 0x5014;
    return tcp_packet(syn.destination, syn.source,
                      big_endian(syn.destination_port, 2) + big_endian(syn.source_port, 2) +
                          big_endian(0, 4) + big_endian(syn.sequence + 1, 4) +
                          big_endian(five_words_with_reset_and_ack, 2) + big_endian(0, 6));
}

} // namespace agtsbx
