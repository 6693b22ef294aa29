#include "model/address.h"

#include "base/text.h"

#include <arpa/inet.h>

namespace agtsbx {
namespace {

constexpr std::size_t v4_offset = 12;
constexpr unsigned v4_prefix_bits = 96;

constexpr std::string_view loopback_ranges = "127.0.0.0/8 ::1";
// The last four are metadata services that lie outside the link-local ranges.
constexpr std::string_view local_ranges =
    "169.254.0.0/16 fe80::/10 168.63.129.16 100.100.100.200 192.0.0.192 fd00:ec2::/32";
constexpr std::string_view internal_ranges =
    "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 2001::/23";
constexpr std::string_view unusable_ranges = "0.0.0.0/8 224.0.0.0/3 ::/96 ff00::/8";
// These two lead to the IPv4 address that they hold.
constexpr std::string_view nat64_range = "64:ff9b::/96";
constexpr std::string_view six_to_four_range = "2002::/16";

std::vector<AddressRange> ranges(std::string_view texts) {
    std::vector<AddressRange> parsed;
    for (const std::string& text : split(texts)) {
        parsed.push_back(parse_range(text).value_or(AddressRange()));
    }
    return parsed;
}

bool any_holds(const std::vector<AddressRange>& some, const Address& address) {
    return std::ranges::any_of(some, [&](const AddressRange& range) { return range.holds(address); });
}

std::uint32_t number_at(const Address& address, std::size_t offset) {
    std::uint32_t number = 0;
    for (std::size_t at = offset; at < offset + 4; ++at) {
        number = number << 8U | address.bytes.at(at);
    }
    return number;
}

} // namespace

Address Address::from_v4(std::uint32_t number) {
    Address address;
    address.bytes[10] = address.bytes[11] = 0xff;
    for (std::size_t at = address.bytes.size(); at > v4_offset; number >>= 8U) {
        address.bytes.at(--at) = static_cast<std::uint8_t>(number);
    }
    return address;
}

bool Address::is_v4() const {
    return *this == from_v4(v4());
}

std::uint32_t Address::v4() const {
    return number_at(*this, v4_offset);
}

bool AddressRange::holds(const Address& address) const {
    for (unsigned bit = 0; bit < prefix_bits; bit += 8) {
        const unsigned ignored_bits = 8 - std::min(8U, prefix_bits - bit);
        if ((first.bytes.at(bit / 8) ^ address.bytes.at(bit / 8)) >> ignored_bits != 0) {
            return false;
        }
    }
    return first.is_v4() == address.is_v4(); // ::/0 is all of IPv6, and none of IPv4.
}

std::optional<Address> parse_address(std::string_view text) {
    const std::string terminated(text);
    Address address;
    if (!is_word(text, ".:")) {
        return std::nullopt;
    }
    if (in_addr four{}; inet_pton(AF_INET, terminated.c_str(), &four) == 1) {
        return Address::from_v4(ntohl(four.s_addr));
    }
    return inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1 ? std::optional(address)
                                                                              : std::nullopt;
}

std::optional<AddressRange> parse_range(std::string_view text) {
    const std::size_t slash = text.find('/');
    const std::optional<Address> first = parse_address(text.substr(0, slash));
    if (!first || slash == std::string_view::npos) {
        return first ? std::optional(AddressRange{*first}) : std::nullopt;
    }
    const unsigned implied = contains(text, ':') ? 0 : v4_prefix_bits;
    const std::optional<std::uint64_t> bits = to_unsigned(text.substr(slash + 1));
    if (!bits || *bits > 128 - implied) {
        return std::nullopt;
    }
    return AddressRange{*first, implied + static_cast<unsigned>(*bits)};
}

std::string text_of(const Address& address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const bool v4 = address.is_v4();
    return inet_ntop(v4 ? AF_INET : AF_INET6, address.bytes.data() + (v4 ? v4_offset : 0), text.data(),
                     text.size());
}

std::string text_of(const AddressRange& range) {
    Address lowest = range.first;
    for (unsigned bit = range.prefix_bits; bit < 128; ++bit) {
        lowest.bytes.at(bit / 8) &= static_cast<std::uint8_t>(~(0x80U >> bit % 8));
    }
    return text_of(lowest) + "/" + std::to_string(range.prefix_bits - (lowest.is_v4() ? v4_prefix_bits : 0));
}

bool is_loopback(const Address& address) {
    static const std::vector<AddressRange> loopback = ranges(loopback_ranges);
    return any_holds(loopback, address);
}

std::vector<AddressRange> ranges_beyond(Reach reach) {
    std::vector<AddressRange> beyond = ranges(reach == Reach::public_network ? internal_ranges : "");
    for (const std::string_view texts :
         {loopback_ranges, local_ranges, unusable_ranges, nat64_range, six_to_four_range}) {
        append(beyond, ranges(texts));
    }
    return beyond;
}

Reach reach_of(const Address& address) {
    static const std::vector<AddressRange> translated = ranges(nat64_range);
    static const std::vector<AddressRange> tunnelled = ranges(six_to_four_range);
    static const std::vector<AddressRange> unusable = ranges(unusable_ranges);
    static const std::vector<AddressRange> local = ranges(local_ranges);
    static const std::vector<AddressRange> internal = ranges(internal_ranges);
    static const std::vector<AddressRange> global = ranges("0.0.0.0/0 2000::/3");

    if (const bool nat64 = any_holds(translated, address); nat64 || any_holds(tunnelled, address)) {
        return reach_of(Address::from_v4(nat64 ? address.v4() : number_at(address, 2)));
    }
    if (is_loopback(address) || any_holds(local, address)) {
        return Reach::this_machine;
    }
    if (any_holds(unusable, address)) {
        return Reach::nowhere;
    }
    return any_holds(global, address) && !any_holds(internal, address) ? Reach::public_network
                                                                       : Reach::private_network;
}

} // namespace agtsbx
