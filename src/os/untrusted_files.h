#pragma once

// Opening what a run has left, once all its processes are dead. No link is followed.

#include "os/files.h"

namespace agtsbx {

/// The run may have closed its own files to its own user, who can open them up again.
[[nodiscard]] Fd open_untrusted(int folder, const std::string& name, int flags);

/// As open_untrusted for a folder, and for each folder on the way that the run has closed.
[[nodiscard]] Fd reach_folder(const std::string& path);

/// The run may have removed the folder, as a build's clean step does, or put a link in its place.
[[nodiscard]] Fd open_or_make_folder(const std::string& path);

} // namespace agtsbx
