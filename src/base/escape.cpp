#include "base/escape.h"

#include "base/format.h"

#include <array>

namespace agtsbx {
namespace {

struct Character {
    char32_t code;
    std::size_t length;
};

/// The first character of a text that is not empty, if it is well-formed UTF-8.
std::optional<Character> decode(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) {
        return Character{lead, 1};
    }
    const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length) {
        return std::nullopt;
    }
    char32_t code = lead & (0x7fU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if ((byte & 0xc0) != 0x80) {
            return std::nullopt;
        }
        code = code << 6U | (byte & 0x3f);
    }
    constexpr std::array<char32_t, 5> smallest_by_length = {0, 0, 0x80, 0x800, 0x10000};
    if (code < smallest_by_length.at(length) || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        return std::nullopt;
    }
    return Character{code, length};
}

bool misleads(char32_t code) {
    const bool is_tag =
        code >= 0xe0000 && code <= 0xe007f; // ASCII that a model reads and a person cannot see.
    return is_tag || (code >= 0x80 && code <= 0xa0) || code == 0xad || code == 0x61c || code == 0x180e ||
           (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2060 && code <= 0x206f) || code == 0xfeff;
}

std::string shell_word(const std::string& word) {
    if (is_word(word, "_-+=/.,:@%")) {
        return word;
    }
    std::string text = "'";
    for (const char letter : word) {
        text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    return escape(text + "'");
}

} // namespace

std::string escape(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const std::optional<Character> next = decode(text);
        const std::size_t length = next ? next->length : 1;
        if (text.front() == '\n') {
            safe += "\\n";
        } else if (text.front() == '\t') {
            safe += "\\t";
        } else if (!next || next->code < 0x20 || next->code == 0x7f) {
            safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
        } else if (misleads(next->code)) {
            const auto code = static_cast<unsigned>(next->code);
            safe += code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\u{{{:x}}}", code);
        } else {
            safe += text.substr(0, length);
        }
        text.remove_prefix(length);
    }
    return safe;
}

std::string quote(std::string_view text) {
    constexpr std::size_t longest = 200;
    return fmt::format("'{}{}'", escape(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string command_line(const Strings& arguments) {
    Strings words;
    for (const std::string& argument : arguments) {
        words.push_back(shell_word(argument));
    }
    return join(words, " ");
}

bool is_utf8(std::string_view text) {
    while (!text.empty()) {
        const std::optional<Character> next = decode(text);
        if (!next) {
            return false;
        }
        text.remove_prefix(next->length);
    }
    return true;
}

} // namespace agtsbx
