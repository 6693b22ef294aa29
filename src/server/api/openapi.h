#pragma once

#include "base/json.h"
#include "policy/options/option_row.h"

namespace agtsbx {

/// openapi.json, with the fields that the tables of options, limits and result fields declare.
[[nodiscard]] const Json& openapi_document();

/// The JSON schema of the field by which a request narrows the option.
[[nodiscard]] Json field_schema(const OptionRow& row);

} // namespace agtsbx
