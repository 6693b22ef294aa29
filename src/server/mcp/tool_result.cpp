#include "server/mcp/tool_result.h"

#include <map>

namespace agtsbx {
namespace {

bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

std::string advice_on(const Denial& denial) {
    const std::map<DenialKind, const char*> other_ways = {
        {DenialKind::command, "Do without that program"},
        {DenialKind::subprocess,
         "This sandbox starts no further programs, so use run_code, and do the work in the language itself"},
        {DenialKind::syscall, "Use a way that needs no such call"},
        {DenialKind::module, "Do without that module"},
        {DenialKind::path, "Use the workspace or /tmp"},
        {DenialKind::network, "Work with what is here"}};
    return escape(
        fmt::format("The sandbox's policy denied {} ({}). A retry will be denied too. {}{}.",
                    what_was_tried(denial), denial.rule.text(), other_ways.at(denial.kind),
                    denial.hint.empty() ? "" : ", or ask the user to allow it with " + denial.hint));
}

} // namespace

void AbridgedText::add(std::string_view bytes) {
    size_ += bytes.size();
    kept_ += bytes;
    if (kept_.size() > 2 * each_end_) {
        kept_.erase(each_end_, kept_.size() - 2 * each_end_);
    }
}

std::string AbridgedText::text() const {
    return is_whole() ? kept_
                      : fmt::format("{}\n[{} bytes are left out.]\n{}", kept_.substr(0, each_end_),
                                    size_ - kept_.size(), kept_.substr(each_end_));
}

std::string AbridgedText::last_line() const {
    constexpr std::size_t longest = 200;
    const std::string_view lines = std::string_view(kept_).substr(0, kept_.find_last_not_of("\r\n") + 1);
    return escape(first_bytes(lines.substr(lines.find_last_of("\r\n") + 1), longest));
}

std::string_view first_bytes(std::string_view text, std::size_t count) {
    for (int back = 0; back < 3 && count > 0 && count < text.size() && continues_character(text[count]);
         ++back) {
        --count;
    }
    return text.substr(0, count);
}

Denial denial_from(const Json& entry) {
    return {.kind = parse_enum<DenialKind>(entry.value("kind", "")),
            .subject = entry["subject"],
            .argv = entry["argv"],
            .rule = {"", entry["rule"].get<std::string>()},
            .hint = text_at(entry, "hint").value_or(""),
            .only_reads = entry["access"] == "read"};
}

Strings advice_in(const Json& result) {
    constexpr std::size_t most_denials = 10;
    Strings advice;
    for (std::size_t at = 0; at < std::min(result["denials"].size(), most_denials); ++at) {
        advice.push_back(advice_on(denial_from(result["denials"][at])));
    }
    if (result["message"].is_string() && result["reason"] != word_for(Reason::command_denied)) {
        advice.push_back(fmt::format("The sandbox says: {}. Only the user can change its options.",
                                     result.value("message", "")));
    }
    return advice;
}

Json tool_text(const std::string& text) {
    return {{"content", Json::array({{{"type", "text"}, {"text", text}}})}};
}

Json tool_error(const std::string& message) {
    Json result = tool_text(message);
    result["isError"] = true;
    return result;
}

Json image_content(const std::string& base64, std::string_view media_type) {
    return {{"type", "image"}, {"data", base64}, {"mimeType", media_type}};
}

} // namespace agtsbx
