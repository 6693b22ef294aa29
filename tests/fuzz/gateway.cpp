// What the gateway reads of the command's traffic. All of it stays in memory: no socket is opened.

#include "fuzz/target.h"
#include "gateway/dns/messages.h"
#include "gateway/packets.h"
#include "gateway/secrets/exchanges.h"

#include <ares.h>
#include <netinet/in.h>

namespace agtsbx::fuzz {
namespace {

using namespace std::string_literals;

bool takes_dns_query(const std::string& input) {
    const std::optional<DnsQuery> query = parse_dns_query(input);
    if (!query) {
        return false;
    }
    constexpr std::uint32_t stand_in = 0xc6120001;
    const std::string reply = dns_reply(*query, DnsStatus::found, stand_in);
    expect(reply.starts_with(input.substr(0, 2)), "a reply has its query's id");
    expect(!parse_dns_query(reply), "a reply is not taken for a query");
    if (query->name) {
        expect(is_word(*query->name, "._-") && query->name == lowercase(query->written), "the name is plain");
        ares_addrttl answer{};
        int count = 1;
        const int status = ares_parse_a_reply(reinterpret_cast<const unsigned char*>(reply.data()),
                                              static_cast<int>(reply.size()), nullptr, &answer, &count);
        expect(status == ARES_SUCCESS && count == 1 && ntohl(answer.ipaddr.s_addr) == stand_in,
               "c-ares finds the address in the reply");
    }
    return true;
}

Strings dns_seeds() {
    return {"\0\1\1\0\0\1\0\0\0\0\0\0\3www\1A\4test\0\0\1\0\1"s};
}

/// For an IPv4 packet without options.
bool has_right_checksum(const std::string& packet) {
    const std::string covered = packet.substr(12) + std::string(packet.size() % 2, '\0');
    std::uint64_t sum = IPPROTO_TCP + packet.size() - 20;
    for (std::size_t at = 0; at < covered.size(); at += 2) {
        sum += big_endian_at(covered, at, 2);
    }
    return sum % 0xffff == 0;
}

bool takes_packet(const std::string& input) {
    const bool is_datagram = parse_ipv4_packet(input, false).has_value();
    const std::optional<IpPacket> syn = parse_ipv4_packet(input, true);
    if (!syn) {
        return is_datagram;
    }
    const IpPacket again = parse_ipv4_packet(repeated(*syn), true).value_or(IpPacket());
    expect(again.destination == syn->destination && again.destination_port == syn->destination_port &&
               again.source == syn->source && again.source_port == syn->source_port,
           "a repeated SYN is for the connection that was vetted");
    const IpPacket reset = parse_ipv4_packet(reset_for(*syn), true).value_or(IpPacket());
    expect(reset.destination == syn->source && reset.destination_port == syn->source_port,
           "a reset goes back to the sender");
    expect(has_right_checksum(repeated(*syn)) && has_right_checksum(reset_for(*syn)),
           "the checksums are right");
    return true;
}

Strings packet_seeds() {
    return {reset_for({true, Address::from_v4(0xc6120002), Address::from_v4(0xc0000201), 1, 2, 3, ""})};
}

/// The first byte is the size of the pieces.
bool takes_http_requests(const std::string& input) {
    constexpr char mark = '\xf5';
    const SecretValue secret{"HOLDER", {'s', mark, 't'}};
    if (input.empty() || contains(input, mark)) {
        return false;
    }
    const std::size_t piece = static_cast<unsigned char>(input.front()) + 1;
    const auto ignore = [](const RequestStart& /*request*/) {};
    const Rewriter swap = make_secret_swapper("a.test", {secret}, ignore);
    // It reads what goes out as the server would, and takes the secret out of the headers again.
    const Rewriter swap_back = make_secret_swapper("a.test", {{secret.value, secret.placeholder}}, ignore);
    bool has_swapped = false;
    for (std::size_t at = 1; at < input.size(); at += piece) {
        const std::string sent = swap(input.substr(at, piece));
        expect_of([&] { return !contains(swap_back(sent), mark); }, "a secret goes only into a header");
        has_swapped = has_swapped || contains(sent, mark);
    }
    return has_swapped;
}

Strings http_request_seeds() {
    const std::string start = "POST /HOLDER HTTP/1.1\r\nHost: a.test:443\r\nKey: HOLDER\r\n";
    return {"\7" + start + "Content-Length: 6\r\n\r\nHOLDER" + start + "\r\n",
            "~" + start + "Transfer-Encoding: chunked\r\n\r\n6;a=b\r\nHOLDER\r\n0\r\nKey: HOLDER\r\n\r\n",
            " " + start + "Authorization: Basic " + to_base64("me:HOLDER") +
                "\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\nHOLDER"};
}

/// The first byte is the size of the pieces.
bool takes_http_responses(const std::string& input) {
    if (input.empty()) {
        return false;
    }
    Exchanges exchanges;
    exchanges.note_request({.offset = 0, .is_head = true});
    exchanges.note_request({.offset = 1});
    exchanges.note_request({.offset = 2, .needs_new_connection = true});
    exchanges.note_sent(2);
    const std::size_t piece = static_cast<unsigned char>(input.front()) + 1;
    for (std::size_t at = 1; at < input.size(); at += piece) {
        exchanges.note_received(input.substr(at, piece));
    }
    expect(exchanges.room() == 0, "no response lets a secret onto the old connection");
    return exchanges.is_answered();
}

Strings http_response_seeds() {
    const std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n";
    return {
        "\7" + head + head + "ok",
        "~" + head +
            "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"};
}

bool takes_proxy_answer(const std::string& input) {
    const std::optional<unsigned> status = response_status(input);
    expect(!status || (input.starts_with("HTTP/1.") && to_unsigned(input.substr(9, 3)) == status),
           "the status is the first line's");
    return status.has_value();
}

Strings proxy_answer_seeds() {
    return {"HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.0 407 No\r\nContent-Length: 2\r\nConnection: close\r\n\r\n"};
}

} // namespace

Targets gateway_targets() {
    return {{"dns", takes_dns_query, dns_seeds},
            {"packet", takes_packet, packet_seeds},
            {"http-requests", takes_http_requests, http_request_seeds},
            {"http-responses", takes_http_responses, http_response_seeds},
            {"proxy-answer", takes_proxy_answer, proxy_answer_seeds}};
}

} // namespace agtsbx::fuzz
