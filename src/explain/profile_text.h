#pragma once

#include "base/json.h"
#include "base/text.h"

#include <map>

namespace agtsbx {

/// A profile as a file to be edited: its keys, and the comments that somebody wrote in it.
struct ProfileText {
    Json keys = Json::object(); ///< Every scalar is a string.
    Strings comments_above;
    Strings comments_below;
};

/// The keys of a file, with the comments at its end apart from the others. Throws InputError.
[[nodiscard]] ProfileText read_profile_text(const std::string& bytes, const std::string& file);

/// Adds a comment to each key that has one in `notes`, which go by such names as "commands.only".
[[nodiscard]] std::string write_profile_text(const ProfileText& profile,
                                             const std::map<std::string, std::string>& notes);

} // namespace agtsbx
