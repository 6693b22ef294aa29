#include "plan/git_config.h"

#include "base/files.h"
#include "base/paths.h"

#include <fnmatch.h>

namespace agtsbx {
namespace {

std::string unquote(std::string_view text) {
    std::string value;
    bool in_quotes = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') {
            in_quotes = !in_quotes;
        } else if (!in_quotes && (text[at] == '#' || text[at] == ';')) {
            break;
        } else {
            at += text[at] == '\\' && at + 1 < text.size() ? 1 : 0;
            value += text[at];
        }
    }
    return std::string(trim(value));
}

} // namespace

void GitConfig::read(const std::string& file) {
    std::string section;
    for (const std::string& whole_line : split(peek_file(file).value_or(""), "\n")) {
        std::string_view line = trim(whole_line);
        if (const std::size_t end = line.find(']'); line.starts_with('[') && end != std::string_view::npos) {
            section = trim(line.substr(1, end - 1));
            line = trim(line.substr(end + 1));
        }
        const std::size_t equals = line.find('=');
        if (equals == std::string_view::npos || !is_word(trim(line.substr(0, equals)), "-")) {
            continue;
        }
        const std::string key = lowercase(section) + "." + lowercase(trim(line.substr(0, equals)));
        values_[key] = unquote(line.substr(equals + 1));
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
    const std::string condition = unquote(section.substr(std::min(section.find('"'), section.size())));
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
        text += letter == '"' || letter == '\\' ? "\\" : "";
        text += letter;
    }
    return text + "\"";
}

} // namespace agtsbx
