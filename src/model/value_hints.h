#pragma once

#include "base/text.h"

namespace agtsbx {

/// What an option's value can be, as far as a parser or a shell's completion has to know.
struct ValueHints {
    enum class Names { nothing, file, folder, profile };

    Strings choices = {}; ///< Empty unless only certain words are taken.
    Names names = Names::nothing;
    bool is_list = false; ///< Several values can be joined by commas.
    bool may_be_empty = false;
};

} // namespace agtsbx
