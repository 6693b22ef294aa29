#pragma once

// Paths as text. Nothing here looks at a file system.

#include "base/text.h"

namespace agtsbx {

/// `path` if it is absolute, else `path` beneath `folder`.
[[nodiscard]] std::string join_path(std::string_view folder, std::string_view path);
[[nodiscard]] std::string parent_of(std::string_view path);
[[nodiscard]] std::string name_of(std::string_view path);

/// An absolute path without ".", ".." or doubled slashes.
[[nodiscard]] std::string normalise(std::string_view path);

/// Replaces a leading "~" component.
[[nodiscard]] std::string expand_tilde(const std::string& path, const std::string& home);

/// True for the folder itself and for anything beneath it. Both paths are normalised.
[[nodiscard]] bool is_within(std::string_view path, std::string_view folder);
[[nodiscard]] bool is_within_any(std::string_view path, const Strings& folders);

/// Where `path`, which is within `from`, would be if `from` were moved to `to`.
[[nodiscard]] std::string rebase(std::string_view path, std::string_view from, std::string_view to);

} // namespace agtsbx
