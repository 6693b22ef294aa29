#pragma once

#include "policy/result.h"

#include <nlohmann/json.hpp>

namespace agtsbx {

/// Keeps fields in the order in which they are set.
using Json = nlohmann::ordered_json;

/// One line of ASCII with a newline, so that no text in it can drive a terminal. Bytes that are not
/// UTF-8 become U+FFFD.
[[nodiscard]] std::string to_line(const Json& value);

template <typename Value>
[[nodiscard]] Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

[[nodiscard]] Json text_or_null(const std::string& text);
[[nodiscard]] Json action_json(const std::optional<Action>& action);
[[nodiscard]] Json changes_json(std::span<const ChangedPath> changes);
/// Null for a run without --code.
[[nodiscard]] Json scan_json(const CodeScan& scan);
[[nodiscard]] Json score_json(std::optional<Score> score);
/// Sets "layers" and "layer_notes".
void add_layers(Json& object, const std::vector<LayerState>& layers);

} // namespace agtsbx
