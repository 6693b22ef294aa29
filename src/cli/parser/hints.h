#pragma once

// Short ways to say what an option's value or an operand can be.

#include "model/value_hints.h"

namespace agtsbx::value_is {

inline ValueHints file() {
    return {.names = ValueHints::Names::file};
}

inline ValueHints folder() {
    return {.names = ValueHints::Names::folder};
}

inline ValueHints profile() {
    return {.names = ValueHints::Names::profile};
}

/// The words are separated by spaces.
inline ValueHints one_of(std::string_view words) {
    return {.choices = split(words)};
}

inline ValueHints comma_list() {
    return {.is_list = true};
}

} // namespace agtsbx::value_is
