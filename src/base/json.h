#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace agtsbx {

/// Keeps fields in the order in which they are set.
using Json = nlohmann::ordered_json;

/// One line of ASCII with a newline, so that no text in it can drive a terminal. Bytes that are not
/// UTF-8 become U+FFFD.
[[nodiscard]] std::string to_line(const Json& value);

/// Parses what somebody else wrote. Throws InputError for a syntax error, a key that is given twice, or
/// a size beyond reason.
[[nodiscard]] Json parse_json(std::string_view text);

/// Throws InputError unless the value is an object with no key but these, which are separated by spaces.
void expect_keys(const Json& object, std::string_view known_keys);

/// A member's value; nothing if it is absent or null. Throws InputError naming the key if it has another
/// type.
[[nodiscard]] std::optional<std::string> text_at(const Json& object, const char* key);
[[nodiscard]] std::optional<std::uint64_t> count_at(const Json& object, const char* key);
[[nodiscard]] std::optional<bool> flag_at(const Json& object, const char* key);
[[nodiscard]] std::optional<std::vector<std::string>> texts_at(const Json& object, const char* key);
/// Empty if it is absent or null.
[[nodiscard]] Json list_at(const Json& object, const char* key);

template <typename Value>
[[nodiscard]] Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

[[nodiscard]] Json text_or_null(const std::string& text);

} // namespace agtsbx
