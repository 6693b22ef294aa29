#pragma once

// Finding git repositories on the host. Each is given as the folder that has a ".git", or that is bare.

#include "base/text.h"

namespace agtsbx {

/// Those at a link-free path and above it.
[[nodiscard]] Strings find_repositories_around(const std::string& path);

/// Each launch that may write a folder searches it, so the search is bounded.
constexpr std::size_t most_searched_folders = 20'000;

struct RepositorySearch {
    Strings repositories;
    Strings closed_folders;           ///< They cannot be searched, but a command could open them up.
    std::optional<int> depth_reached; ///< Set if the search gave up: how many levels it did whole.
};

/// Follows no link, and passes over the folders in which tools keep clones that they replace at will.
[[nodiscard]] RepositorySearch find_repositories_beneath(const std::string& folder);

} // namespace agtsbx
