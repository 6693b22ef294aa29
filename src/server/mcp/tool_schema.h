#pragma once

#include "base/json.h"
#include "base/text.h"

namespace agtsbx {

[[nodiscard]] Json described(const char* type, std::string_view description);
/// The schema of the argument that names a language.
[[nodiscard]] Json language_argument();

/// An entry of tools/list.
[[nodiscard]] Json tool_definition(std::string_view name, std::string_view title,
                                   std::string_view description, const Json& arguments,
                                   const Strings& required);

/// Tells hosts that the tool changes nothing, so that they need not ask a person.
[[nodiscard]] Json only_reading(Json definition);

/// Throws InputError for an argument that the tool does not have, or a required one that is missing.
void check_argument_names(const Json& definition, const Json& arguments);

} // namespace agtsbx
