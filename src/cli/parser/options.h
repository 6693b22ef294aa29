#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/value_hints.h"

#include <functional>

namespace agtsbx {

struct Option {
    std::string name; ///< Without the dashes; empty if there is only a letter.
    char letter = 0;
    std::string placeholder; ///< Empty for an option that takes no value.
    std::string help;
    std::function<void(const std::string&)> take;
    ValueHints hints = {};
};

// What an option can do with its value.
using Text = const std::string&;

inline auto set(std::optional<std::string>& target) {
    return [&target](Text text) { target = text; };
}

inline auto add_to(Strings& target) {
    return [&target](Text text) { target.push_back(text); };
}

inline auto turn_on(bool& target) {
    return [&target](Text /*none*/) { target = true; };
}

struct OptionGroup {
    std::string title;
    std::vector<Option> options;
};

struct ParsedArguments {
    Strings operands; ///< What is neither an option nor after "--".
    Strings after_dashes;
    /// The first thing that was wrong. The other options are still taken, so that it can be reported as they
    /// ask.
    std::optional<Error> complaint;
};

/// Options are taken in the order written, and their values unchanged. An abbreviation is refused.
/// With `stop_at_operand`, all that follows the first operand is an operand too.
[[nodiscard]] ParsedArguments parse_arguments(const Strings& arguments,
                                              const std::vector<OptionGroup>& groups, bool stop_at_operand);

/// With their dashes, and the letter first.
[[nodiscard]] Strings spellings_of(const Option& option);
[[nodiscard]] std::string describe_options(const std::vector<OptionGroup>& groups);

/// Writes to standard output, or throws.
void print(std::string_view text);

} // namespace agtsbx
