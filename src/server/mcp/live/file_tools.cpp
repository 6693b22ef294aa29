#include "server/mcp/live/file_tools.h"

#include "base/paths.h"
#include "gateway/secrets/http.h"
#include "server/mcp/tool_schema.h"

#include <cstring>

namespace agtsbx {
namespace {

constexpr std::size_t largest_tool_file = 16 * mib;
constexpr std::size_t most_text_shown = 2 * AbridgedText::usual_end;

std::string path_argument(const Json& arguments) {
    std::string path = text_at(arguments, "path").value_or(".");
    if (path.empty() || contains(path, '\0')) {
        throw InputError("path is empty, or holds a NUL");
    }
    if (path == "~" || path.starts_with("~/")) {
        throw InputError("path: only a shell knows ~, so give the whole path");
    }
    return path;
}

/// For a reply: the shell may have gone elsewhere, and the model should see where a relative path led.
std::string whole_path(const LiveCall& call, const std::string& path) {
    return escape(join_path(call.sandbox().start_folder, path));
}

/// `next` gets the operation's output. If it fails, that is the call's result.
void operate_on_file(LiveCall& call, Strings operation, std::string input,
                     const std::function<void(const std::string&)>& next) {
    const std::string path = whole_path(call, operation.at(1));
    CommandRequest request;
    request.file_operation = std::move(operation);
    request.job.input = std::move(input);
    call.send(exec_request(request), {.most_output = largest_tool_file},
              [path, next](const LiveCall::Exchange& done) {
                  if (!done->output.is_whole()) {
                      throw InputError(
                          "{} holds more than {} MiB, which is too much for this tool; use run_command", path,
                          largest_tool_file / mib);
                  }
                  const Ending ending = command_end_in(done->call.answer()).value_or(CommandEnd()).ending;
                  if (ending.exit_code != 0) {
                      const std::string cause =
                          ending.message.empty() ? escape(trim(done->errors.text())) : ending.message;
                      throw InputError("{}",
                                       cause.empty() ? "the operation on " + path + " was ended" : cause);
                  }
                  next(done->output.text());
              });
}

void write_whole_file(LiveCall& call, const std::string& path, const std::string& content,
                      const std::string& reply) {
    operate_on_file(call, {"write", path, std::to_string(content.size())}, content,
                    [&call, reply](const std::string& /*output*/) { call.finish(tool_text(reply)); });
}

/// Of the kinds that models take. Empty for anything else.
std::string_view picture_type_of(std::string_view bytes) {
    constexpr std::size_t webp_mark = 8;
    if (bytes.starts_with("\x89PNG\r\n\x1a\n")) {
        return "image/png";
    }
    if (bytes.starts_with("\xff\xd8\xff")) {
        return "image/jpeg";
    }
    if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) {
        return "image/gif";
    }
    return bytes.starts_with("RIFF") && bytes.find("WEBP", webp_mark) == webp_mark ? "image/webp" : "";
}

/// As many of those lines as a reply should have, and where to go on if more follow.
std::string lines_to_show(std::string_view text, std::uint64_t first, std::uint64_t most_lines) {
    const auto total =
        static_cast<std::uint64_t>(std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1));
    if (first > total) {
        throw InputError("line is {}, but the file's last is {}", first, total);
    }
    const auto take_line = [&text] {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        text.remove_prefix(line.size());
        return line;
    };
    for (std::uint64_t skipped = 1; skipped < first; ++skipped) {
        take_line();
    }
    std::string shown(take_line());
    if (shown.size() > most_text_shown) {
        shown = fmt::format("{}\n[The line is cut: it has {} bytes.]\n", first_bytes(shown, most_text_shown),
                            shown.size());
    }
    std::uint64_t last = first;
    for (; last < total && last - first + 1 < most_lines; ++last) {
        const std::string_view line = take_line();
        if (shown.size() + line.size() > most_text_shown) {
            break;
        }
        shown += line;
    }
    return last == total ? shown
                         : fmt::format("{}[These are lines {} to {} of {}. Give line {} to go on.]", shown,
                                       first, last, total, last + 1);
}

Json file_as_result(const std::string& bytes, std::optional<std::uint64_t> first,
                    std::optional<std::uint64_t> count) {
    if (const std::string_view type = picture_type_of(bytes); !type.empty()) {
        constexpr std::size_t largest_picture = largest_image_text / 4 * 3;
        if (bytes.size() > largest_picture) {
            throw InputError("the picture has {} bytes, and the most is {}; make a smaller one", bytes.size(),
                             largest_picture);
        }
        return {{"content", Json::array({image_content(to_base64(bytes), type)})}};
    }
    if (contains(bytes, '\0')) {
        throw InputError("the file is neither text nor a picture; look at its {} bytes with run_command",
                         bytes.size());
    }
    return tool_text(bytes.empty() ? "[The file is empty.]"
                                   : lines_to_show(bytes, first.value_or(1), count.value_or(bytes.size())));
}

LiveWork prepare_read_file(const Json& arguments) {
    const std::string path = path_argument(arguments);
    const std::optional<std::uint64_t> first = count_at(arguments, "line");
    const std::optional<std::uint64_t> count = count_at(arguments, "lines");
    if (first == 0U || count == 0U) {
        throw InputError("line and lines have to be 1 or more");
    }
    return {file_queue, [=](LiveCall& call) {
                operate_on_file(call, {"read", path}, "", [&call, first, count](const std::string& bytes) {
                    call.finish(file_as_result(bytes, first, count));
                });
            }};
}

LiveWork prepare_write_file(const Json& arguments) {
    const std::string path = path_argument(arguments);
    const std::string content = text_at(arguments, "content").value_or("");
    return {file_queue, [=](LiveCall& call) {
                write_whole_file(call, path, content,
                                 fmt::format("Wrote {} bytes to {}", content.size(), whole_path(call, path)));
            }};
}

struct TextEdit {
    std::string old_text;
    std::string new_text;
    bool replaces_all = false;
};

/// The new content, and how many places have changed.
std::pair<std::string, std::size_t> edited(const std::string& content, const TextEdit& edit) {
    std::string result;
    std::size_t count = 0;
    std::size_t from = 0;
    // memmem takes linear time for any text, which std::string::find does not.
    while (const auto* found = static_cast<const char*>(memmem(content.data() + from, content.size() - from,
                                                               edit.old_text.data(), edit.old_text.size()))) {
        if (++count > 1 && !edit.replaces_all) {
            throw InputError(
                "old_text is in the file more than once; add lines around it, or set replace_all");
        }
        const auto at = static_cast<std::size_t>(found - content.data());
        result.append(content, from, at - from).append(edit.new_text);
        from = at + edit.old_text.size();
        if (result.size() > largest_tool_file) {
            throw InputError("the file would grow beyond {} MiB", largest_tool_file / mib);
        }
    }
    if (count == 0) {
        throw InputError("old_text is not in the file; it has to match exactly, with its white space{}",
                         content.find("\r\n") == std::string::npos ? ""
                                                                   : ", and this file's lines end in CR LF");
    }
    return {result.append(content, from), count};
}

LiveWork prepare_edit_file(const Json& arguments) {
    const std::string path = path_argument(arguments);
    const TextEdit edit{text_at(arguments, "old_text").value_or(""),
                        text_at(arguments, "new_text").value_or(""),
                        flag_at(arguments, "replace_all").value_or(false)};
    if (edit.old_text.empty()) {
        throw InputError("old_text is empty; to make a file, use write_file");
    }
    return {file_queue, [=](LiveCall& call) {
                operate_on_file(call, {"read", path}, "", [&call, path, edit](const std::string& content) {
                    const auto [changed, count] = edited(content, edit);
                    write_whole_file(call, path, changed,
                                     fmt::format("Changed {} {} in {}", count,
                                                 count == 1 ? "place" : "places", whole_path(call, path)));
                });
            }};
}

std::string folder_listing(const std::string& entries) {
    Strings lines;
    for (const std::string& line : split(entries, "\n")) {
        const Json entry = parse_json(line);
        const std::string type = text_at(entry, "type").value_or("");
        lines.push_back(escape(text_at(entry, "name").value_or("")) +
                        (type == "folder" ? "/"
                         : type == "file" ? fmt::format(" ({} bytes)", count_at(entry, "size").value_or(0))
                                          : " (" + escape(type) + ")"));
    }
    std::ranges::sort(lines);
    AbridgedText listing;
    listing.add(lines.empty() ? "[The directory is empty.]" : join(lines, "\n"));
    return listing.text();
}

LiveWork prepare_list_files(const Json& arguments) {
    return {file_queue, [path = path_argument(arguments)](LiveCall& call) {
                operate_on_file(call, {"list", path}, "", [&call](const std::string& entries) {
                    call.finish(tool_text(folder_listing(entries)));
                });
            }};
}

} // namespace

std::vector<LiveTool> live_file_tools() {
    const Json path = described("string", "In the sandbox. A relative path starts in the directory that the "
                                          "shell began in, whatever cd has done since.");
    return {
        {only_reading(
             tool_definition("read_file", "Read a file",
                             "Gives a text file, 32 KB at a time, or shows a PNG, JPEG, GIF or WebP picture.",
                             {{"path", path},
                              {"line", described("integer", "The first line of a text to give, from 1.")},
                              {"lines", described("integer", "How many lines to give at most.")}},
                             {"path"})),
         prepare_read_file},
        {tool_definition("write_file", "Write a file",
                         "Makes or replaces a text file, and makes its directories.",
                         {{"path", path}, {"content", described("string", "All that the file is to hold.")}},
                         {"path", "content"}),
         prepare_write_file},
        {tool_definition(
             "edit_file", "Edit a file", "Replaces a piece of text in a file.",
             {{"path", path},
              {"old_text", described("string", "The exact text, which has to be there just once.")},
              {"new_text", described("string", "What takes its place.")},
              {"replace_all", described("boolean", "Replaces it wherever it is.")}},
             {"path", "old_text", "new_text"}),
         prepare_edit_file},
        {only_reading(tool_definition("list_files", "List a directory",
                                      "Lists one directory, by default the one that the shell began in.",
                                      {{"path", path}}, {})),
         prepare_list_files},
    };
}

} // namespace agtsbx
