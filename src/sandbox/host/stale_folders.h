#pragma once

// A launcher that is killed cannot remove its folders. Each is therefore locked while in use, and one
// that can be locked is stale.

#include "os/fd.h"

#include <functional>
#include <string>

namespace agtsbx {

/// Makes a folder and returns it open and locked. Empty, with errno set, if it cannot be made.
[[nodiscard]] Fd make_locked_folder(const std::string& path, mode_t mode);

/// Locks a folder that was opened at `path`; `flags` is 0 or LOCK_NB. False if another process holds it, or
/// if it was removed meanwhile, since `path` may then name a new folder that is in use.
[[nodiscard]] bool lock_folder_at(const std::string& path, const Fd& folder, int flags);

/// Calls `remove` with the path of each of this user's stale folders in `parent`.
void sweep_stale_folders(const std::string& parent, const std::function<void(const std::string&)>& remove);

} // namespace agtsbx
