#pragma once

// The gateway's side of DNS. No byte of a query goes further than this: a name that is allowed is
// looked up afresh, from its normalised text.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace agtsbx {

struct DnsQuery {
    static constexpr std::uint32_t ipv4 = 1;
    static constexpr std::uint32_t ipv6 = 28;
    static constexpr std::uint32_t https_hints = 65;

    std::string written;             ///< The name as it came, for the record.
    std::optional<std::string> name; ///< Normalised, if it is a host's name.
    std::uint32_t type = 0;
    std::string header_and_question;
};

enum class DnsStatus { found = 0, server_failure = 2, no_such_name = 3 };

/// Nothing unless the bytes are a query with one question.
[[nodiscard]] std::optional<DnsQuery> parse_dns_query(std::string_view bytes);

[[nodiscard]] std::string dns_reply(const DnsQuery& query, DnsStatus status,
                                    std::optional<std::uint32_t> address = std::nullopt);

} // namespace agtsbx
