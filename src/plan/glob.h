#pragma once

#include "base/text.h"

namespace agtsbx {

/// The host paths that match an absolute pattern. "*" also matches a leading dot, and "**" stands for
/// any number of folders. Only folders that the pattern can match in are read, and "**" follows no link.
/// A folder that cannot be searched counts as a match: its owner could open it up later.
[[nodiscard]] Strings expand_glob(const std::string& pattern);

/// Whether an absolute path matches a pattern as expand_glob reads it.
[[nodiscard]] bool matches_glob(const std::string& pattern, const std::string& path);

/// A path as a pattern that matches only itself.
[[nodiscard]] std::string escape_glob(std::string_view path);

} // namespace agtsbx
