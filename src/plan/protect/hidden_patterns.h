#pragma once

#include "plan/draft.h"

namespace agtsbx {

/// Hides each path that matches a pattern of `filesystem.hide` or --hide.
void hide_patterns(Draft& draft);

} // namespace agtsbx
