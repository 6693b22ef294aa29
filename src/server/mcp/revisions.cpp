#include "server/mcp/revisions.h"

#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"
#include "base/version.h"

namespace agtsbx {
namespace {

constexpr const char* stateless_revision = "2026-07-28";
constexpr const char* revision_key = "io.modelcontextprotocol/protocolVersion";
constexpr const char* client_capabilities_key = "io.modelcontextprotocol/clientCapabilities";

/// The newest first.
Json handshake_revisions() {
    return Strings{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
}

Json all_revisions() {
    Json revisions = handshake_revisions();
    revisions.insert(revisions.begin(), stateless_revision);
    return revisions;
}

Json server_identity() {
    return {{"name", "agtsbx"}, {"version", version()}};
}

Json server_capabilities() {
    return {{"tools", Json::object()}};
}

/// The tools stay the same while the server runs, but they depend on its options.
Json with_cache_hints(Json result) {
    result.update({{"ttlMs", minute_ms}, {"cacheScope", "private"}});
    return result;
}

} // namespace

Json RpcError::object() const {
    Json error = {{"code", static_cast<int>(code_)}, {"message", what()}};
    if (!data_.is_null()) {
        error["data"] = data_;
    }
    return error;
}

Json request_metadata(const Json& parameters) {
    Json metadata = parameters.value("_meta", Json());
    return metadata.is_object() ? metadata : Json::object();
}

bool is_stateless_request(const std::string& method, const Json& parameters) {
    const Json metadata = request_metadata(parameters);
    const bool discovers = method == "server/discover";
    if (method == "initialize" ||
        !(discovers || metadata.contains(revision_key) || metadata.contains(client_capabilities_key))) {
        return false;
    }
    const Json revision = metadata.value(revision_key, Json());
    if (!revision.is_string()) {
        throw RpcError(RpcCode::invalid_params,
                       fmt::format("params._meta needs the string {}", revision_key));
    }
    if (!contains(all_revisions(), revision)) {
        throw RpcError(RpcCode::unsupported_revision,
                       "this server does not have that version of the protocol",
                       {{"supported", all_revisions()}, {"requested", revision}});
    }
    if (revision != stateless_revision && !discovers) {
        return false;
    }
    if (!metadata.value(client_capabilities_key, Json()).is_object()) {
        throw RpcError(RpcCode::invalid_params,
                       fmt::format("params._meta needs the object {}", client_capabilities_key));
    }
    return true;
}

Json initialize_result(const Json& parameters, const std::string& instructions) {
    const Json revisions = handshake_revisions();
    const Json wanted = parameters.value("protocolVersion", Json());
    return {{"protocolVersion", contains(revisions, wanted) ? wanted : revisions.front()},
            {"capabilities", server_capabilities()},
            {"serverInfo", server_identity()},
            {"instructions", instructions}};
}

Json discover_result(const std::string& instructions) {
    return with_cache_hints({{"supportedVersions", all_revisions()},
                             {"capabilities", server_capabilities()},
                             {"instructions", instructions}});
}

Json tool_list_result(const Json& tools, bool is_stateless) {
    const Json result = {{"tools", tools}};
    return is_stateless ? with_cache_hints(result) : result;
}

void complete_stateless_result(Json& result) {
    result["resultType"] = "complete";
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_identity();
}

} // namespace agtsbx
