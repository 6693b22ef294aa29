#pragma once

// What can come next on a command line. All of it comes from the subcommands' forms and options.

#include "base/text.h"

namespace agtsbx {

struct Suggestions {
    struct Word {
        std::string text;
        std::string purpose;
    };
    /// What the shell is to add, since it knows best how to quote it.
    enum class More { nothing, files, folders, command };

    std::vector<Word> words;
    More more = More::nothing;
    /// For a command: how many words come before it, agtsbx's own name among them.
    std::size_t command_start = 0;
};

/// `typed` follows agtsbx's name, and ends with the unfinished word. If that is --OPTION=VALUE, the
/// suggestions are for the value alone.
[[nodiscard]] Suggestions suggest(const Strings& typed);

} // namespace agtsbx
