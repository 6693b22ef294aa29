#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace agtsbx {

using Strings = std::vector<std::string>;

template <typename Range, typename Value>
[[nodiscard]] bool contains(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename Value>
void add_once(std::vector<Value>& values, const std::type_identity_t<Value>& value) {
    if (!contains(values, value)) {
        values.push_back(value);
    }
}

template <typename Value>
void append(std::vector<Value>& values, const std::vector<Value>& more) {
    values.insert(values.end(), more.begin(), more.end());
}

/// The pieces between any of the separators. Empty pieces are left out.
[[nodiscard]] Strings split(std::string_view text, std::string_view separators = " \t");
/// As exec wants them, with a null at the end. They last as long as the strings.
[[nodiscard]] std::vector<char*> pointers_to(Strings& strings);
[[nodiscard]] std::string join(const Strings& pieces, std::string_view separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text);
[[nodiscard]] std::string lowercase(std::string_view text);

/// The commands that a shell's string plainly holds. Quotes and expansions are not understood.
[[nodiscard]] Strings plain_shell_commands(std::string_view text);

/// True if the text is not empty and holds only ASCII letters, digits and the extra characters.
[[nodiscard]] bool is_word(std::string_view text, std::string_view extra);

/// The value of a string of decimal digits, and of nothing else.
[[nodiscard]] std::optional<std::uint64_t> to_unsigned(std::string_view text);

/// The number on the line that starts with the label, as /proc and cgroup files give them; else 0.
[[nodiscard]] std::uint64_t labelled_number(std::string_view text, std::string_view label);

/// The candidate that the fewest edits turn the word into.
[[nodiscard]] std::string nearest(std::string_view word, const Strings& candidates);

} // namespace agtsbx
