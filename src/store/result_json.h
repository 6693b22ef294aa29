#pragma once

#include "store/json.h"

namespace agtsbx {

/// One field of the JSON result. OpenAPI and the MCP tools describe it from this too.
struct ResultField {
    const char* name;
    const char* schema; ///< As JSON. It may refer to the schemas of server/api/openapi.json.
    Json (*get)(const Result&);
    bool is_output = false; ///< It is there only where the streams were captured.
};

/// In the order in which they are written.
[[nodiscard]] std::span<const ResultField> result_fields();

/// For an event, which is read for as long as the chain is kept: only the fields with these names, and the
/// command shortened. The names are separated by spaces, and may include "artifact".
[[nodiscard]] Json result_fields_named(const Result& result, std::string_view names);
/// The result as JSON, schema 1.
[[nodiscard]] Json result_object(const Result& result);
/// The same as one line; `with_output` adds the captured streams.
[[nodiscard]] std::string result_json(const Result& result, bool with_output);

} // namespace agtsbx
