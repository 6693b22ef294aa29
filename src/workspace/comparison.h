#pragma once

#include "workspace/change.h"

namespace agtsbx {

/// Finds what a layer changes of the roots below it, and renews its notes. A path without a note was
/// written at `now`. What the layer holds to no effect is removed, so that it hides no later change below.
[[nodiscard]] Changes compare_layer(const std::string& upper, const Strings& below, Moment now, Notes& notes);

} // namespace agtsbx
