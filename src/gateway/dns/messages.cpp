#include "gateway/dns/messages.h"

#include "gateway/packets.h"

namespace agtsbx {
namespace {

constexpr std::size_t header_size = 12;
constexpr std::size_t internet_class = 1;

} // namespace

std::optional<DnsQuery> parse_dns_query(std::string_view bytes) {
    constexpr std::size_t longest_label = 63;
    constexpr std::size_t longest_name = 255;
    constexpr std::uint32_t reply_and_opcode = 0xf800;
    if (bytes.size() <= header_size || (big_endian_at(bytes, 2, 2) & reply_and_opcode) != 0 ||
        big_endian_at(bytes, 4, 2) != 1) {
        return std::nullopt;
    }
    Strings labels;
    std::size_t at = header_size;
    while (const std::size_t length = big_endian_at(bytes, at++, 1)) {
        if (length > longest_label || at + length >= bytes.size() ||
            at + length > header_size + longest_name) {
            return std::nullopt;
        }
        labels.emplace_back(bytes.substr(at, length));
        at += length;
    }
    if (at + 4 > bytes.size()) {
        return std::nullopt;
    }
    DnsQuery query{join(labels, "."), std::nullopt, big_endian_at(bytes, at, 2),
                   std::string(bytes.substr(0, at + 4))};
    // A label may hold a dot, which would make two labels of it when the name is written out.
    if (std::ranges::none_of(labels, [](const std::string& label) { return contains(label, '.'); })) {
        query.name = normalise_host_name(query.written);
    }
    return query;
}

std::string dns_reply(const DnsQuery& query, DnsStatus status, std::optional<std::uint32_t> address) {
    constexpr std::size_t recursive_reply = 0x8180;
    constexpr std::size_t name_in_question = 0xc000 + header_size;
    constexpr std::size_t seconds_to_live = 60;
    std::string reply = query.header_and_question;
    reply.replace(2, header_size - 2,
                  big_endian(recursive_reply | static_cast<std::size_t>(status), 2) + big_endian(1, 2) +
                      big_endian(address ? 1 : 0, 2) + big_endian(0, 4));
    if (address) {
        reply += big_endian(name_in_question, 2) + big_endian(DnsQuery::ipv4, 2) +
                 big_endian(internet_class, 2) + big_endian(seconds_to_live, 4) + big_endian(4, 2) +
                 big_endian(*address, 4);
    }
    return reply;
}

} // namespace agtsbx
