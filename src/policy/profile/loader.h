#pragma once

#include "model/profile.h"

namespace agtsbx {

/// Where profiles are looked for by name, ahead of the built-in ones. All paths are absolute.
struct ProfileSearch {
    Strings folders;
    std::string home;
    std::string current_folder;
};

/// A reference with a slash or a .yaml or .yml ending is a file. Anything else is a name.
[[nodiscard]] bool names_profile_file(const std::string& reference);
[[nodiscard]] bool is_built_in_profile(const std::string& name);
/// Whether a file takes the place of the built-in profile of that name.
[[nodiscard]] bool is_replaced_profile(const std::string& name, const ProfileSearch& search);

/// Loads a profile and all that it extends. A name is never looked for in the current folder.
[[nodiscard]] Profile load_profile(const std::string& reference, const ProfileSearch& search);

/// Every name that load_profile would find, the built-in ones first.
[[nodiscard]] Strings profile_names(const ProfileSearch& search);

} // namespace agtsbx
