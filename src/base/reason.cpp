#include "base/reason.h"

#include "base/names.h"

namespace agtsbx {

std::string word_for(Reason reason) {
    return reason == Reason::none ? "" : split(reason_names, ", ").at(static_cast<std::size_t>(reason));
}

Reason parse_reason(std::string_view word) {
    const Strings words = split(reason_names, ", ");
    const auto found = word.empty() ? words.begin() : std::find(words.begin() + 1, words.end(), word);
    if (found == words.end()) {
        throw InputError("{} is not a reason that this agtsbx knows", quote(word));
    }
    return static_cast<Reason>(found - words.begin());
}

} // namespace agtsbx
