#include "server/mcp/live/command_reply.h"
#include "os/log.h"

namespace agtsbx {
namespace {

void add_line_to(std::string& text, const std::string& line) {
    text += (text.empty() || text.ends_with('\n') ? "" : "\n") + line;
}

bool is_padded_base64(std::string_view text) {
    const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
    return text.size() % 4 == 0 && text.size() - digits.size() <= 2 && is_word(digits, "+/");
}

/// The figures of a result, as far as a reply has room for them. The text gets a line for the others.
Json figures_in(const Json& result, std::string& text) {
    constexpr std::size_t most_figures = 10;
    Json figures = Json::array();
    std::size_t room = largest_image_text;
    std::size_t left_out = 0;
    for (const Json& value : list_at(result, "results")) {
        const std::optional<std::string> png = text_at(value, "png");
        // Code in the sandbox wrote it, and a client rejects the whole reply if it is not base64.
        if (png && png->size() <= room && figures.size() < most_figures && is_padded_base64(*png)) {
            room -= png->size();
            figures.push_back(image_content(*png, "image/png"));
        } else if (png) {
            ++left_out;
        }
    }
    if (left_out > 0) {
        add_line_to(text,
                    fmt::format("Figures that are left out: {}. Make them fewer or smaller.", left_out));
    }
    return figures;
}

} // namespace

Json take_command_reply(SandboxExchange& exchange, const std::optional<CommandEnd>& end,
                        const std::string& handle) {
    std::string text = exchange.output.text();
    exchange.output.clear();
    const Json result = end && !end->json.empty() ? Json::parse(end->json) : Json::object();
    Strings notices = std::exchange(exchange.notices, {});
    // The advice says these, so agtsbx's own lines about them would be repeats.
    Strings advised = split(end ? end->ending.message : "", "\n");
    for (const Json& denial : list_at(result, "denials")) {
        advised.push_back(describe(denial_from(denial)));
    }
    for (const std::string& line : advised) {
        std::erase(notices, line);
        if (const std::size_t at = text.find(Log::line(line)); at != std::string::npos) {
            text.erase(at, Log::line(line).size());
        }
    }
    for (const std::string& notice : notices) {
        add_line_to(text, "agtsbx: " + notice);
    }
    if (!end) {
        add_line_to(text, fmt::format("It is still running. Give read_command or kill_command the handle {}",
                                      handle));
        return tool_text(text);
    }
    for (const std::string& advice : result.empty() ? split(end->ending.message, "\n") : advice_in(result)) {
        add_line_to(text, advice);
    }
    const Json figures = figures_in(result, text);
    const int status = end->ending.exit_code;
    if (status != 0 || text.empty() || !handle.empty()) {
        add_line_to(text, fmt::format("Exit status: {}", status));
    }
    Json reply = status == 0 ? tool_text(text) : tool_error(text);
    reply["content"].insert(reply["content"].end(), figures.begin(), figures.end());
    return reply;
}

} // namespace agtsbx
