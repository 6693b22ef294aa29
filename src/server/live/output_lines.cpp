#include "server/live/output_lines.h"

#include <bit>
#include <utility>

namespace agtsbx {
namespace {

/// How many bytes at the end are the start of a UTF-8 character that lacks its rest.
std::size_t unfinished_length(std::string_view bytes) {
    constexpr std::size_t longest = 4;
    for (std::size_t length = 1; length < longest && length <= bytes.size(); ++length) {
        const auto ones = static_cast<std::size_t>(
            std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - length])));
        if (ones != 1) {
            return ones > length && ones <= longest ? length : 0;
        }
    }
    return 0;
}

std::string output_line(bool is_error_stream, const std::string& text) {
    return text.empty() ? "" : to_line({{"type", is_error_stream ? "stderr" : "stdout"}, {"text", text}});
}

} // namespace

std::string OutputLines::add(bool is_error_stream, std::string_view bytes) {
    std::string& held = held_.at(is_error_stream ? 1 : 0);
    std::string text = held + std::string(bytes);
    held = text.substr(text.size() - unfinished_length(text));
    text.resize(text.size() - held.size());
    return output_line(is_error_stream, text);
}

std::string OutputLines::finish() {
    return output_line(false, std::exchange(held_[0], {})) + output_line(true, std::exchange(held_[1], {}));
}

} // namespace agtsbx
