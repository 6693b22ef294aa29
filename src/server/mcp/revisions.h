#pragma once

// What differs between the revisions of the protocol. Those up to 2025-11-25 open with `initialize`. From
// 2026-07-28 on they are stateless: each request names its revision.

#include "base/json.h"

namespace agtsbx {

enum class RpcCode {
    parse_error = -32700,
    invalid_request = -32600,
    method_not_found = -32601,
    invalid_params = -32602,
    unsupported_revision = -32022,
};

/// A mistake in a request, which is answered with a JSON-RPC error.
class RpcError : public std::runtime_error {
public:
    RpcError(RpcCode code, const std::string& message, Json data = {})
        : std::runtime_error(message), code_(code), data_(std::move(data)) {}
    /// The `error` of the response.
    [[nodiscard]] Json object() const;

private:
    RpcCode code_;
    Json data_;
};

/// The only revision that has batches.
constexpr std::string_view revision_with_batches = "2025-03-26";

/// The request's `_meta`, or an empty object.
[[nodiscard]] Json request_metadata(const Json& parameters);
/// Whether the request is of a stateless revision. Throws RpcError for one that is unknown or incomplete.
[[nodiscard]] bool is_stateless_request(const std::string& method, const Json& parameters);

[[nodiscard]] Json initialize_result(const Json& parameters, const std::string& instructions);
[[nodiscard]] Json discover_result(const std::string& instructions);
[[nodiscard]] Json tool_list_result(const Json& tools, bool is_stateless);
/// Adds what every result of a stateless revision has.
void complete_stateless_result(Json& result);

} // namespace agtsbx
