#pragma once

#include "plan/host.h"

namespace agtsbx {

/// What a version manager would pick in the current folder.
struct ManagedVersion {
    Strings program_folders; ///< Empty if it picks the system's own.
    Environment variables;   ///< With these the manager finds its files, and picks the same, inside.
};

/// If the PATH entry is the shims of pyenv, rbenv, nodenv or goenv, works out their choice from their
/// files. The manager is not run: the workspace, which an earlier run may have written, steers it.
[[nodiscard]] std::optional<ManagedVersion> selected_version(const std::string& path_entry, const Host& host);

} // namespace agtsbx
