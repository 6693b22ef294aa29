#pragma once

#include "base/json.h"

#include <array>

namespace agtsbx {

/// Turns a command's output into lines of JSON, such as {"type":"stdout","text":"hi\n"}. A character that is
/// split between two pieces stays whole.
class OutputLines {
public:
    /// Empty if the piece holds only the start of a character.
    [[nodiscard]] std::string add(bool is_error_stream, std::string_view bytes);
    /// The lines for what is still held back.
    [[nodiscard]] std::string finish();

private:
    std::array<std::string, 2> held_;
};

} // namespace agtsbx
