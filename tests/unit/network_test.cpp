// Special addresses are judged here as text. No test connects to one.

#include "gateway/dns/messages.h"
#include "gateway/packets.h"
#include "gateway/secrets/exchanges.h"
#include "plan/network_plan.h"
#include "policy/rules/policy.h"
#include "support/scratch.h"

#include <random>
#include <tuple>

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

using namespace std::string_literals;

Address address(const std::string& text) {
    const std::optional<Address> parsed = parse_address(text);
    REQUIRE(parsed);
    return parsed.value_or(Address());
}

NetworkRules rules_from(const std::string& list) {
    NetworkRules rules;
    for (const std::string& text : split(list)) {
        rules.push_back(parse_network_rule(text, ""));
    }
    return rules;
}

bool allows(const std::string& list, const std::string& name, const std::string& leads_to, Port port = 443,
            bool is_own = false) {
    return !judge_connection(rules_from(list), {name, address(leads_to), port}, is_own);
}

/// A bar marks where a new connection starts.
std::string swapped(const std::string& requests, std::size_t piece_size) {
    std::vector<std::uint64_t> breaks;
    const Rewriter rewrite =
        make_secret_swapper("a.test", {{"HOLDER", "real"}}, [&](const RequestStart& request) {
            if (request.needs_new_connection) {
                breaks.insert(breaks.begin(), request.offset);
            }
        });
    std::string out;
    for (std::size_t at = 0; at < requests.size(); at += piece_size) {
        out += rewrite(requests.substr(at, piece_size));
    }
    for (const std::uint64_t offset : breaks) {
        out.insert(offset, "|");
    }
    return out;
}

} // namespace

TEST_CASE("each special address has its reach, in every notation") {
    const std::vector<std::pair<Reach, std::string>> cases = {
        {Reach::public_network,
         "8.8.8.8 172.15.255.255 172.32.0.0 100.128.0.0 192.0.2.1 203.0.113.10 223.255.255.255 "
         "2606:4700::1 2001:db8::1 64:ff9b::808:808 ::ffff:8.8.8.8"},
        {Reach::private_network,
         "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 fc00::1 fec0::1 "
         "::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101:: 2001::1"},
        {Reach::this_machine,
         "127.0.0.1 127.255.0.9 169.254.169.254 168.63.129.16 100.100.100.200 ::1 fe80::1 fd00:ec2::254 "
         "::ffff:127.0.0.1 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:7f00:1::"},
        {Reach::nowhere,
         "0.0.0.0 0.1.2.3 224.0.0.1 240.0.0.1 255.255.255.255 :: ::127.0.0.1 ff02::1 ::ffff:0.0.0.0"},
    };
    for (const auto& each : cases) {
        for (const std::string& text : split(each.second)) {
            CAPTURE(text);
            CHECK(reach_of(address(text)) == each.first);
        }
    }
}

TEST_CASE("a name has one reading, and nothing that looks like an address is one") {
    CHECK_EQ(normalise_host_name("API.Example.test.").value_or(""), "api.example.test");
    for (const std::string& text :
         Strings{"", ".", "a..b", ".a", "a.b..", "a b", "a\0.b"s, "a/b", "a@b", "é.test", "127.1",
                 "2130706433", "0x7f000001", "1.2.3.04", std::string(64, 'a') + ".test"}) {
        CAPTURE(text);
        CHECK_FALSE(normalise_host_name(text));
    }
}

TEST_CASE("names match by whole labels") {
    const NetworkRules rules = rules_from("*.example.test One.Test:22");
    for (const char* name : {"a.example.test", "a.b.example.test", "one.test"}) {
        CHECK_FALSE(judge_name(rules, name));
    }
    for (const char* name : {"example.test", "badexample.test", "a.example.test.evil", "a.one.test"}) {
        CHECK(judge_name(rules, name));
    }
    CHECK(judge_name({}, "one.test"));
    CHECK(judge_name(rules_from("0.0.0.0/0"), "one.test"));
}

TEST_CASE("ports are 80 and 443 unless a rule names one, and * has 22 too") {
    CHECK(allows("a.test", "a.test", "8.8.8.8", 80));
    CHECK_FALSE(allows("a.test", "a.test", "8.8.8.8", 22));
    CHECK_FALSE(allows("a.test:22", "a.test", "8.8.8.8", 443));
    CHECK(allows("*", "", "8.8.8.8", 22));
    CHECK_FALSE(allows("*", "", "8.8.8.8", 25));
    CHECK(allows("[2001:db8::1]:25", "", "2001:db8::1", 25));
}

TEST_CASE("the narrower the address, the more exact the rule must be") {
    CHECK_FALSE(allows("*.a.test", "x.a.test", "10.0.0.1"));
    CHECK_FALSE(allows("*", "", "8.8.8.8", 443, true));
    CHECK(allows("x.a.test", "x.a.test", "10.0.0.1"));
    CHECK(allows("*.a.test 10.0.0.0/9", "x.a.test", "10.127.0.1"));
    CHECK_FALSE(allows("10.0.0.0/9", "", "10.128.0.1"));
    CHECK_FALSE(allows("::/0", "", "8.8.8.8"));
    CHECK_FALSE(allows("x.a.test", "", "8.8.8.8"));
    for (const char* special : {"169.254.169.254", "127.0.0.1", "::1"}) {
        CHECK_FALSE(allows("* a.test 0.0.0.0/0 ::/0 169.254.0.0/16", "a.test", special));
        CHECK(allows(special, "", special));
    }
    CHECK_FALSE(allows("0.0.0.0 a.test", "a.test", "0.0.0.0"));
    CHECK(judge_unresolved(rules_from("*"), {"intranet", {}, 443}));
    CHECK(judge_unresolved(rules_from("*"), {"wiki.corp.internal", {}, 443}));
    CHECK_FALSE(judge_unresolved(rules_from("*"), {"a.test", {}, 443}));
}

TEST_CASE("a rule that is not one is refused") {
    for (const char* text :
         {"", "a.*", "*a.test", "*.", "a.test/path", "10.0.0.0/33", "10.0.0", "[::1", "a b"}) {
        CHECK_ERROR(parse_network_rule(text, ""), "is not a HOST");
    }
    CHECK_ERROR(parse_network_rule("https://a.test", ""), "is a URL");
    CHECK_ERROR(parse_network_rule("a.test:65536", ""), "is not a port");
    CHECK_ERROR(parse_network_rule("localhost:5432", ""), "--host-port");
}

TEST_CASE("a list replaces an inherited * and adds to the rest; an empty one allows nothing") {
    const test::Scratch top;
    const auto allowed = [&](const std::string& text) {
        const Profile profile = load_profile(top.write("p.yaml", text), {});
        Strings words = {word_for(profile.network.value)};
        std::ranges::transform(profile.network_rules, std::back_inserter(words), &NetworkRule::text);
        return join(words, " ");
    };
    top.write("base.yaml", "extends: low\nnetwork: {allow: [a.test]}\n");
    CHECK_EQ(allowed("extends: base.yaml\nnetwork: {allow: [b.test]}\n"), "allowlist a.test b.test");
    CHECK_EQ(allowed("extends: low\nnetwork: {allow: []}\n"), "allowlist");
    CHECK_EQ(allowed("extends: low\nnetwork: {mode: none}\n"), "none");
    CHECK_EQ(allowed("network: {mode: bridge}\n"), "allowlist *");
    CHECK_EQ(allowed("network: {mode: bridge, allow: []}\n"), "allowlist");
    CHECK_ERROR(allowed("network: {mode: none, allow: [a.test]}\n"), "without effect");
}

TEST_CASE("a proxy's URL and its exceptions") {
    const Proxy proxy =
        parse_proxy("http://me:p%40ss@localhost:3128/", "localhost, .a.test,b.test:8080,10.0.0.0/8,<odd>")
            .value_or(Proxy());
    CHECK_EQ(proxy.server.text(), "127.0.0.1:3128");
    CHECK_EQ(proxy.credentials, "me:p@ss");
    CHECK(bypasses(proxy, {"a.test", {}, 22}));
    CHECK(bypasses(proxy, {"x.b.test", {}, 8080}));
    CHECK(bypasses(proxy, {"", address("10.1.1.1"), 443}));
    CHECK_FALSE(bypasses(proxy, {"b.test", {}, 443}));
    CHECK_FALSE(bypasses(proxy, {"xa.test", {}, 443}));
}

TEST_CASE("the proxy variables are read as curl reads them") {
    const auto server = [](const Environment& variables) {
        return proxy_in(variables).value_or(Proxy()).server.text();
    };
    CHECK_EQ(server({{"HTTPS_PROXY", "a.test"}}), "a.test:1080");
    CHECK_EQ(server({{"HTTPS_PROXY", "http://[2001:db8::1]:/"}}), "[2001:db8::1]:1080");
    CHECK_EQ(server({{"HTTPS_PROXY", "http://a.test:80"}, {"all_proxy", "b.test"}}), "a.test:80");
    CHECK_EQ(server({{"HTTPS_PROXY", ""}, {"all_proxy", "b.test"}, {"ALL_PROXY", "c.test"}}), "b.test:1080");
    CHECK_FALSE(proxy_in({{"HTTP_PROXY", "a.test"}}));
    CHECK_EQ(proxy_in({{"ALL_PROXY", "me@a.test"}}).value_or(Proxy()).credentials, "me:");
    const Proxy proxy =
        proxy_in({{"ALL_PROXY", "socks5://a.test"}, {"no_proxy", "B.test.,\tc.test"}}).value_or(Proxy());
    CHECK(proxy.complaint.starts_with("ALL_PROXY is not"));
    CHECK(bypasses(proxy, {"x.b.test", {}, 443}));
    CHECK(bypasses(proxy, {"c.test", {}, 443}));
}

TEST_CASE("a DNS label cannot pose as two, and damaged packets are never read past their end") {
    const std::string header = "\0\1\1\0\0\1\0\0\0\0\0\0"s;
    const std::string query = header + "\1A\4test\0\0\1\0\1"s;
    CHECK_EQ(parse_dns_query(query).value_or(DnsQuery()).name.value_or(""), "a.test");
    CHECK_FALSE(parse_dns_query(header + "\6a.test\0\0\1\0\1"s).value_or(DnsQuery()).name);
    CHECK_FALSE(parse_dns_query(header + "\xc0\x0c\0\1\0\1"s));

    const std::string syn = reset_for({true, address("198.18.0.2"), address("8.8.8.8"), 1, 2, 3, ""});
    CHECK_EQ(parse_ipv4_packet(syn, true).value_or(IpPacket()).source_port, 2);
    std::mt19937 random(1);
    for (int round = 0; round < 20'000; ++round) {
        std::string damaged = (round % 2 == 0 ? query : syn).substr(0, 1 + random() % 48);
        damaged[random() % damaged.size()] = static_cast<char>(random());
        CHECK_NOTHROW(std::ignore = parse_dns_query(damaged));
        CHECK_NOTHROW(std::ignore = parse_ipv4_packet(damaged, true));
    }
}

TEST_CASE("a secret is swapped in headers only, however the requests are cut up") {
    const auto requests = [&](const char* key, const char* login) {
        return fmt::format(
            "POST /HOLDER HTTP/1.1\r\nHost: A.test:443\r\nKey: {0} {0}\r\nContent-Length: 6\r\n\r\nHOLDER"
            "POST / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"
            "GET / HTTP/1.1\r\nHost: a.test\r\nAuthorization: Basic {1}\r\nConnection: Upgrade\r\nUpgrade: "
            "x\r\n\r\n"
            "GET / HTTP/1.1\r\nHost: a.test\r\nKey: HOLDER\r\n\r\n",
            key, to_base64(login));
    };
    for (const std::size_t piece_size : {1, 2, 7, 64, 4096}) {
        CHECK_EQ(swapped(requests("HOLDER", "me:HOLDER"), piece_size), requests("real", "me:real"));
    }
}

TEST_CASE("a secret never follows a body that looks like a request on the same connection") {
    const std::string start = "POST / HTTP/1.1\r\nHost: a.test\r\n";
    const std::string smuggling = start + "Content-Length: 17\r\n\r\nPOST / HTTP/1.1\r\n";
    const std::string plain = start + "\r\n";
    const std::string before = start + "Key: HOLDER\r\n\r\n";
    const std::string after = start + "Key: real\r\n\r\n";
    const std::string sent = before + smuggling + plain + before + before + smuggling + before;
    const std::string expected = after + smuggling + plain + "|" + after + after + smuggling + "|" + after;
    for (const std::size_t piece_size : {1, 3, 64, 4096}) {
        CHECK_EQ(swapped(sent, piece_size), expected);
    }
}

TEST_CASE("a new connection waits for the last byte of every earlier response") {
    const std::string responses = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"
                                  "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"
                                  "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n";
    Exchanges exchanges;
    exchanges.note_request({.offset = 0, .is_head = true});
    exchanges.note_request({.offset = 10});
    exchanges.note_request({.offset = 20});
    exchanges.note_request({.offset = 30, .needs_new_connection = true});
    CHECK_EQ(exchanges.room(), 30);
    exchanges.note_sent(30);
    for (const char byte : responses) {
        REQUIRE_FALSE(exchanges.is_answered());
        exchanges.note_received({&byte, 1});
    }
    CHECK(exchanges.is_answered());
    exchanges.note_new_connection();
    CHECK_EQ(exchanges.room(), UINT64_MAX);
    exchanges.note_sent(10);
    exchanges.note_received("not HTTP at all\r\n\r\n");
    CHECK_ERROR(std::ignore = exchanges.is_answered(), "unclear where the responses end");
}

TEST_CASE("a request that a server could read another way gets no secret") {
    const std::string start = "POST / HTTP/1.1\r\nHost: a.test\r\n";
    const std::string chunked = start + "Transfer-Encoding: chunked\r\n\r\n";
    CHECK_EQ(swapped(chunked + "1;a=b\r\nx\r\n0\r\nKey: HOLDER\r\n\r\n", 99),
             chunked + "1\r\nx\r\n0\r\n\r\n");
    CHECK_ERROR(swapped("ACE / HTTP/1.1\r\nHost: a.test\r\n\r\n", 99), "method is unknown");
    // Each piece ends one byte into the next field, so that the parser takes each field as it comes.
    std::string endless = start + "b: " + std::string(994 - start.size(), 'b') + "\r\n";
    for (int field = 0; field < 100; ++field) {
        endless += "a: " + std::string(995, 'a') + "\r\n";
    }
    CHECK_ERROR(swapped(endless, 1000), "longer than 64 KiB");
    for (const char* head :
         {"GET / HTTP/1.1\r\nHost: b.test", "GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test",
          "GET / HTTP/1.0", "GET https://b.test/ HTTP/1.1\r\nHost: a.test",
          "GET / HTTP/1.1\r\nHost: a.test:1@b.test"}) {
        CHECK_ERROR(swapped(head + "\r\n\r\n"s, 99), "another host");
    }
    CHECK_ERROR(swapped("POST / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: odd\r\n\r\n", 99),
                "ambiguous");
}

} // namespace agtsbx
