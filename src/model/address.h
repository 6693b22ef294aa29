#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace agtsbx {

/// An IPv6 address. An IPv4 address is held in its mapped form, so that each has one spelling.
struct Address {
    std::array<std::uint8_t, 16> bytes = {};

    [[nodiscard]] static Address from_v4(std::uint32_t number);
    [[nodiscard]] bool is_v4() const;
    /// The last four bytes as a number.
    [[nodiscard]] std::uint32_t v4() const;
    bool operator==(const Address&) const = default;
    bool operator<(const Address& other) const { return bytes < other.bytes; }
};

struct AddressRange {
    Address first;
    unsigned prefix_bits = 128; ///< Of all 128, for IPv4 too.

    [[nodiscard]] bool holds(const Address& address) const;
};

/// How far an address leads, which decides what kind of rule can allow it.
enum class Reach {
    public_network,  ///< Any rule. Documentation ranges are here.
    private_network, ///< An exact name, a range or the address.
    this_machine,    ///< Loopback, link-local and cloud metadata services: only the address itself.
    nowhere,         ///< Unspecified, multicast and reserved addresses: no rule.
};

/// Only the plain dotted and the IPv6 notations: "0x7f.1" is no address.
[[nodiscard]] std::optional<Address> parse_address(std::string_view text);
/// ADDRESS or ADDRESS/BITS.
[[nodiscard]] std::optional<AddressRange> parse_range(std::string_view text);
[[nodiscard]] std::string text_of(const Address& address);
/// ADDRESS/BITS, by its lowest address.
[[nodiscard]] std::string text_of(const AddressRange& range);

[[nodiscard]] Reach reach_of(const Address& address);
[[nodiscard]] bool is_loopback(const Address& address);
/// For a filter that knows only ranges: those that hold every address that leads further than a public or a
/// private network.
[[nodiscard]] std::vector<AddressRange> ranges_beyond(Reach reach);

} // namespace agtsbx
