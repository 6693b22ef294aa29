#pragma once

#include "base/json.h"
#include "base/units.h"
#include "model/denial.h"

namespace agtsbx {

/// Of one line of JSON. The official SDK closes the connection at 10 MiB.
constexpr std::size_t largest_mcp_reply = 8 * mib;
/// Of the pictures of one reply, in base64. Models take no more for one picture.
constexpr std::size_t largest_image_text = 5 * mib;
/// The two ends of a stream. A model's context is small, and the ends of an output tell most.
class AbridgedText {
public:
    static constexpr std::size_t usual_end = 16'000;

    explicit AbridgedText(std::size_t each_end = usual_end) : each_end_(each_end) {}

    void add(std::string_view bytes);
    [[nodiscard]] bool is_whole() const { return size_ <= 2 * each_end_; }
    /// With a line that says how much is left out between the ends.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::string last_line() const;
    void clear() { *this = AbridgedText(each_end_); }

private:
    std::size_t each_end_;
    std::string kept_;
    std::size_t size_ = 0;
};

/// At most that many bytes, and no part of a character.
[[nodiscard]] std::string_view first_bytes(std::string_view text, std::size_t count);

/// The opposite of an entry of a result's `denials`.
[[nodiscard]] Denial denial_from(const Json& entry);
/// From a run's or a command's result: what was denied and why it ended, so that a model can correct itself.
[[nodiscard]] Strings advice_in(const Json& result);

/// A tool's result with one text.
[[nodiscard]] Json tool_text(const std::string& text);
[[nodiscard]] Json tool_error(const std::string& message);
[[nodiscard]] Json image_content(const std::string& base64, std::string_view media_type);

} // namespace agtsbx
