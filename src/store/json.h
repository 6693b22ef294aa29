#pragma once

// The parts that results, previews and events share.

#include "base/json.h"
#include "model/result.h"

#include <span>

namespace agtsbx {

[[nodiscard]] Json action_json(const std::optional<Action>& action);
[[nodiscard]] Json changes_json(std::span<const ChangedPath> changes);
/// Null for a run without --code.
[[nodiscard]] Json scan_json(const CodeScan& scan);
[[nodiscard]] Json score_json(std::optional<Score> score);

/// What a subcommand answers if it declines or fails.
[[nodiscard]] Json failure_json(Reason reason, const std::string& message);

/// Sets "layers" and "layer_notes".
void add_layers(Json& object, const std::vector<LayerState>& layers);

} // namespace agtsbx
