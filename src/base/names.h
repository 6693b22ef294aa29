#pragma once

#include "base/error.h"
#include "base/escape.h"

namespace agtsbx {

/// The words for an enumeration's values, in the order of its declaration, separated by spaces.
/// Each enumeration that users see specialises this beside its declaration.
template <typename Enum>
inline constexpr std::string_view enum_words{};

template <typename Enum>
[[nodiscard]] std::string word_for(Enum value) {
    static_assert(!enum_words<Enum>.empty());
    return split(enum_words<Enum>).at(static_cast<std::size_t>(value));
}

/// The position of the text among the words, ignoring case. Throws InputError listing them.
[[nodiscard]] inline std::size_t parse_choice(std::string_view text, std::string_view choices) {
    const Strings words = split(choices);
    const auto found = std::ranges::find(words, lowercase(trim(text)));
    if (found == words.end()) {
        throw InputError("{} is not one of {}", quote(text), join(words, ", "));
    }
    return static_cast<std::size_t>(found - words.begin());
}

template <typename Enum>
[[nodiscard]] Enum parse_enum(std::string_view text) {
    static_assert(!enum_words<Enum>.empty());
    return static_cast<Enum>(parse_choice(text, enum_words<Enum>));
}

/// A name that the user gives to something, and that can be a file's.
[[nodiscard]] inline std::string parse_name(std::string_view text) {
    constexpr std::size_t longest = 64;
    if (!is_word(text, "._-") || !is_word(text.substr(0, 1), "") || text.size() > longest) {
        throw InputError(
            "{} is not a name: use up to {} letters, digits and . _ -, starting with a letter or digit",
            quote(text), longest);
    }
    return std::string(text);
}

/// Free text for the records, within a bound.
[[nodiscard]] inline std::string parse_remark(std::string_view text) {
    constexpr std::size_t longest = 4096;
    if (trim(text).empty() || text.size() > longest) {
        throw InputError("give 1 to {} bytes of text", longest);
    }
    return std::string(text);
}

/// Runs `parse`, putting the place in front of any complaint about the input.
template <typename Parse>
auto at_place(std::string_view place, const Parse& parse) {
    try {
        return parse();
    } catch (const InputError& error) {
        throw InputError("{}: {}", place, error.what());
    }
}

} // namespace agtsbx
