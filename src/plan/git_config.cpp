#include "plan/git_config.h"

#include "base/files.h"
#include "base/paths.h"

#include <fnmatch.h>

namespace agtsbx {
namespace {

/// Takes the start of the text, up to the end of its line.
std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

/// The value that starts in the line. After a final backslash it takes its next line from `rest`.
std::string unquote(std::string_view line, std::string_view& rest) {
    std::string value;
    std::size_t kept = 0; // Blanks at the end count only within quotes.
    bool in_quotes = false;
    while (!line.empty() && (in_quotes || (line.front() != '#' && line.front() != ';'))) {
        if (line == "\\" || line == "\\\r") {
            kept = value.size();
            line = take_line(rest);
            continue;
        }
        const bool is_escape = line.front() == '\\';
        const char letter = line[is_escape ? 1 : 0];
        const bool is_blank = !in_quotes && trim(line.substr(0, 1)).empty();
        line.remove_prefix(is_escape ? 2 : 1);
        if (is_escape) {
            value += letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'b' ? '\b' : letter;
        } else if (letter == '"') {
            in_quotes = !in_quotes;
        } else if (!is_blank || !value.empty()) {
            value += letter;
        }
        kept = is_blank ? kept : value.size();
    }
    return value.substr(0, kept);
}

} // namespace

void GitConfig::read(const std::string& file) {
    std::string section;
    const std::string text = peek_file(file).value_or("");
    for (std::string_view rest = text; !rest.empty();) {
        std::string_view line = trim(take_line(rest));
        if (const std::size_t end = line.find(']'); line.starts_with('[') && end != std::string_view::npos) {
            section = trim(line.substr(1, end - 1));
            line = trim(line.substr(end + 1));
        }
        const std::size_t equals = line.find('=');
        if (equals == std::string_view::npos || !is_word(trim(line.substr(0, equals)), "-")) {
            continue;
        }
        const std::string key = lowercase(section) + "." + lowercase(trim(line.substr(0, equals)));
        values_[key] = unquote(line.substr(equals + 1), rest);
        if (key.starts_with("include") && key.ends_with(".path")) {
            include(section, values_[key], file);
        }
    }
}

std::string GitConfig::value(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string() : found->second;
}

void GitConfig::include(const std::string& section, const std::string& path, const std::string& from) {
    constexpr std::size_t most_includes = 64;
    const std::string file = join_path(parent_of(from), expand_tilde(path, home_));
    if (included_files_.size() < most_includes) {
        included_files_.push_back(file);
        if (lowercase(section) == "include" || condition_holds(section, from)) {
            read(file);
        }
    }
}

bool GitConfig::condition_holds(const std::string& section, const std::string& from) const {
    std::string_view no_more_lines;
    const std::string condition =
        unquote(section.substr(std::min(section.find('"'), section.size())), no_more_lines);
    const bool ignore_case = condition.starts_with("gitdir/i:");
    if (!condition.starts_with("gitdir:") && !ignore_case) {
        return false;
    }
    std::string pattern = expand_tilde(condition.substr(condition.find(':') + 1), home_);
    if (pattern.starts_with("./")) {
        pattern = parent_of(from) + pattern.substr(1);
    }
    pattern = (pattern.starts_with('/') ? "" : "*/") + pattern + (pattern.ends_with('/') ? "*" : "");
    return fnmatch(pattern.c_str(), git_folder_.c_str(), ignore_case ? FNM_CASEFOLD : 0) == 0;
}

std::string quote_git_value(std::string_view value) {
    std::string text = "\"";
    for (const char letter : value) {
        text += letter == '"' || letter == '\\' || letter == '\n' ? "\\" : "";
        text += letter == '\n' ? 'n' : letter;
    }
    return text + "\"";
}

} // namespace agtsbx
