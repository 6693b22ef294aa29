#include "live/context_protocol.h"

#include "base/json.h"
#include "base/units.h"
#include "os/environment.h"

namespace agtsbx {
namespace {

constexpr std::size_t longest_context_report = 16 * mib;

} // namespace

std::string context_input(const std::string& token, const CommandRequest& request,
                          const std::map<std::string, std::string>& variables, const std::string& folder) {
    Strings fields = {token, request.job.shell_string.value_or(request.job.code.value_or("")),
                      request.workdir ? folder : "", request.joins_errors ? "join" : ""};
    append(fields, assignments_in(variables));
    append(fields, {"", ""});
    return join(fields, {"\0", 1});
}

std::string MarkFinder::feed(std::string_view piece) {
    std::string output;
    std::string text = std::exchange(held_, {}).append(piece);
    if (!is_in_report_ && !has_ended_) {
        const std::size_t at = text.find(mark_);
        if (at == std::string::npos) {
            const std::size_t last = text.rfind('\0');
            if (last != std::string::npos && mark_.starts_with(std::string_view(text).substr(last))) {
                held_ = text.substr(last);
                text.resize(last);
            }
            return text;
        }
        output = text.substr(0, at);
        text.erase(0, at + mark_.size());
        is_in_report_ = true;
    }
    if (is_in_report_) {
        const std::size_t end = text.find('\n');
        report_ += text.substr(0, std::min(end, longest_context_report - report_.size()));
        has_ended_ = end != std::string::npos;
        is_in_report_ = !has_ended_;
        text.erase(0, has_ended_ ? end + 1 : end);
    }
    return output + text;
}

ContextReport parse_context_report(std::string_view report) {
    const std::size_t space = report.find(' ');
    ContextReport parsed;
    parsed.status = static_cast<int>(to_unsigned(report.substr(0, space)).value_or(1) % 256);
    try {
        for (const Json& value :
             space == std::string_view::npos ? Json::array() : parse_json(report.substr(space))) {
            const std::optional<std::string> png = text_at(value, "png");
            if (png && !is_word(*png, "+/=")) {
                throw InputError("a picture is not in base64");
            }
            parsed.values.push_back({png.has_value(), png ? *png : text_at(value, "text").value_or("")});
        }
    } catch (const InputError&) {
        parsed.lost_values = true;
    }
    return parsed;
}

} // namespace agtsbx
