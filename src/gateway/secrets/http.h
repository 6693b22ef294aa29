#pragma once

// The HTTP that the gateway reads: requests to a secret's host, and a proxy's answer.

#include "base/units.h"
#include "gateway/relay/pump.h"

namespace agtsbx {

struct SecretValue {
    std::string placeholder;
    std::string value;
};

constexpr std::uint32_t longest_http_head = 64 * kib;

/// A request, as it leaves a rewriter.
struct RequestStart {
    std::uint64_t offset = 0; ///< Of its first byte, among all that the rewriter has returned.
    bool is_head = false;
    /// It holds a secret, and follows a body that looks like a request. A server that leaves that body unread
    /// takes it for the next request, and this head for its body.
    bool needs_new_connection = false;
};

/// A rewriter for one connection's HTTP/1 requests. In the headers of each request that is addressed to
/// `host`, Basic authentication included, it swaps placeholders for their values. A body's content passes
/// unchanged, and so does everything after an upgrade. It throws InputError on anything else.
/// `announce` hears of each request before its bytes are returned, and has to see to new connections.
[[nodiscard]] Rewriter make_secret_swapper(std::string host, std::vector<SecretValue> secrets,
                                           std::function<void(const RequestStart&)> announce);

/// The status in the head of an HTTP response; nothing if it is not one.
[[nodiscard]] std::optional<unsigned> response_status(std::string_view head);

[[nodiscard]] std::string to_base64(std::string_view bytes);

} // namespace agtsbx
