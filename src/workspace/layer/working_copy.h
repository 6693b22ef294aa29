#pragma once

// Where overlayfs cannot be had, each run gets a copy. The layer is still what is kept.

#include "base/text.h"

namespace agtsbx {

/// Whether the kernel can lay the "upper" and "work" in a folder over the workspace. It tries.
[[nodiscard]] bool can_overlay(const std::string& own_folder, const std::string& workspace);

/// Copies what the roots show to "tree" in the folder. `left_out` are host paths.
void make_working_copy(const std::string& own_folder, const Strings& roots, const Strings& left_out);

/// Writes what a run has changed in the copy to the top root, and removes the copy. It does nothing if
/// there is none, and can be repeated after a crash.
void absorb_working_copy(const std::string& own_folder, const Strings& roots);

} // namespace agtsbx
