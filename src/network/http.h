#pragma once

// The HTTP that the gateway reads: requests to a secret's host, and a proxy's answer.

#include "network/pump.h"

namespace agtsbx {

struct SecretValue {
    std::string placeholder;
    std::string value;
};

/// A rewriter for one connection's HTTP/1 requests. In the headers of each request that is addressed to
/// `host`, Basic authentication included, it swaps placeholders for their values. A body's content passes
/// unchanged, and so does everything after an upgrade. It throws InputError on anything else.
[[nodiscard]] Rewriter make_secret_swapper(std::string host, std::vector<SecretValue> secrets);

/// The status in the head of an HTTP response; nothing if it is not one.
[[nodiscard]] std::optional<unsigned> response_status(std::string_view head);

[[nodiscard]] std::string to_base64(std::string_view bytes);

} // namespace agtsbx
