#pragma once

#include "plan/draft.h"

namespace agtsbx {

/// Keeps the command from changing what a host path leads to: the file or folder itself, and each link
/// on the way. Paths that the command cannot write anyway are left alone.
void protect(Draft& draft, const std::string& path, const Cause& why, bool guard_rail);

/// Makes a link-free host path impossible to open, wherever it appears inside.
void hide(Draft& draft, const std::string& source, const Cause& why);

/// Whether the command could change the host's file or folder at a link-free path.
[[nodiscard]] bool can_change(const View& view, const std::string& source);

} // namespace agtsbx
