#pragma once

#include "workspace/layer/change.h"

namespace agtsbx {

/// Git takes no patch for a path within .git.
[[nodiscard]] bool is_within_git(const Change& change);

/// The changes as a patch for `git apply`, in a file that is open at its start. The host's git writes it,
/// in a repository of its own at `scratch`, so nothing in the workspace steers it. Git's format has no
/// place for folders, modes other than the executable bit, or paths within .git.
[[nodiscard]] Fd make_patch(const Changes& changes, const std::string& scratch);

} // namespace agtsbx
