#include "plan/protect/git_config.h"

#include "base/paths.h"
#include "base/units.h"
#include "os/files.h"
#include "os/resolve.h"
#include "plan/protect/glob.h"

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

/// Takes a header such as [includeIf "onbranch:a]b"] off the line, and returns how its keys start.
std::string take_section(std::string_view& line) {
    const std::size_t name_end = std::min(line.find_first_of("]\""), line.size());
    std::string prefix = lowercase(trim(line.substr(1, name_end - 1))) + ".";
    line.remove_prefix(name_end);
    if (line.starts_with('"')) {
        std::size_t at = 1;
        for (; at < line.size() && line[at] != '"'; ++at) {
            at += line[at] == '\\' && at + 1 < line.size() ? 1 : 0;
            prefix += line[at];
        }
        prefix += '.';
        line.remove_prefix(std::min(at + 1, line.size()));
    }
    line = trim(line.substr(std::min<std::size_t>(1, line.size())));
    return prefix;
}

/// Only the middle of "section.subsection.name" keeps its case.
std::string normal_key(const std::string& key) {
    const std::size_t first = std::min(key.find('.'), key.size());
    const std::size_t last = std::min(key.rfind('.'), key.size());
    return lowercase(key.substr(0, first)) + key.substr(first, last - first) + lowercase(key.substr(last));
}

/// `git -c` passes settings to its children as 'key'='value', quoted as for a shell.
Strings quoted_words(std::string_view text) {
    Strings words(1);
    bool in_quotes = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\'') {
            in_quotes = !in_quotes;
        } else if (text[at] == ' ' && !in_quotes) {
            words.emplace_back();
        } else {
            at += text[at] == '\\' && !in_quotes && at + 1 < text.size() ? 1 : 0;
            words.back() += text[at];
        }
    }
    return words;
}

} // namespace

void GitConfig::read(const std::string& file, bool applies) {
    // Files may include each other in a circle.
    constexpr std::size_t most_bytes = 4 * mib;
    constexpr std::size_t least_cost = 16 * kib;
    add_once(files_, file);
    const std::string text = bytes_read_ < most_bytes ? peek_file(file).value_or("") : "";
    bytes_read_ += std::max(text.size(), least_cost);
    std::string section;
    for (std::string_view rest = without_byte_order_mark(text); !rest.empty();) {
        std::string_view line = trim(take_line(rest));
        while (line.starts_with('[')) {
            section = take_section(line);
        }
        const std::size_t equals = line.find('=');
        if (equals != std::string_view::npos && is_word(trim(line.substr(0, equals)), "-")) {
            add({section + lowercase(trim(line.substr(0, equals))), unquote(line.substr(equals + 1), rest),
                 applies},
                file);
        }
    }
}

void GitConfig::read_default_global() {
    if (!host_.home.empty()) {
        const std::string xdg = value_of(host_.environment, "XDG_CONFIG_HOME");
        read((xdg.empty() ? host_.home + "/.config" : xdg) + "/git/config");
        read(host_.home + "/.gitconfig");
    }
}

void GitConfig::read_global() {
    const std::string chosen = value_of(host_.environment, "GIT_CONFIG_GLOBAL");
    chosen.empty() ? read_default_global() : read(join_path(host_.current_folder, chosen));
}

void GitConfig::read_all_but_repository() {
    read("/etc/gitconfig");
    read_default_global();
    for (const char* variable : {"GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"}) {
        if (const std::string chosen = value_of(host_.environment, variable); !chosen.empty()) {
            read(join_path(host_.current_folder, chosen));
        }
    }
    read_variables();
}

void GitConfig::read_variables() {
    const Environment& variables = host_.environment;
    for (int at = 0; variables.contains(fmt::format("GIT_CONFIG_KEY_{}", at)); ++at) {
        add({normal_key(value_of(variables, fmt::format("GIT_CONFIG_KEY_{}", at))),
             value_of(variables, fmt::format("GIT_CONFIG_VALUE_{}", at))},
            "/");
    }
    for (const std::string& setting : quoted_words(value_of(variables, "GIT_CONFIG_PARAMETERS"))) {
        if (const std::size_t equals = setting.find('='); equals != std::string::npos) {
            add({normal_key(setting.substr(0, equals)), setting.substr(equals + 1)}, "/");
        }
    }
}

void GitConfig::add(const Entry& entry, const std::string& from) {
    entries_.push_back(entry);
    constexpr std::string_view conditional = "includeif.";
    const bool is_conditional = entry.key.starts_with(conditional) && entry.key.ends_with(".path");
    if (entry.key != "include.path" && !is_conditional) {
        return;
    }
    const std::string file = join_path(parent_of(from), expand_tilde(entry.value, host_.home));
    const std::string condition =
        is_conditional ? entry.key.substr(0, entry.key.rfind('.') + 1).substr(conditional.size()) : "";
    if (!condition.starts_with("gitdir") || git_folder_.empty()) {
        read(file, entry.applies && !is_conditional);
    } else if (is_in_folder(condition.substr(0, condition.size() - 1), from)) {
        read(file, entry.applies);
    } else {
        add_once(files_, file);
    }
}

std::string GitConfig::value(const std::string& key) const {
    const auto last = std::find_if(entries_.rbegin(), entries_.rend(),
                                   [&](const Entry& entry) { return entry.key == key && entry.applies; });
    return last == entries_.rend() ? std::string() : last->value;
}

Strings GitConfig::possible_paths(const std::string& key) const {
    constexpr std::string_view optional = ":(optional)";
    Strings paths;
    for (const Entry& entry : entries_) {
        if (entry.key == key && !entry.value.empty()) {
            add_once(paths,
                     expand_tilde(entry.value.substr(entry.value.starts_with(optional) ? optional.size() : 0),
                                  host_.home));
        }
    }
    return paths;
}

bool GitConfig::is_in_folder(const std::string& condition, const std::string& from) const {
    std::string pattern = expand_tilde(condition.substr(condition.find(':') + 1), host_.home);
    if (pattern.starts_with("./")) {
        pattern = parent_of(resolve(from).path) + pattern.substr(1);
    }
    // Git also tries the way by which the user came, so the pattern may be written with links.
    pattern = (pattern.starts_with('/') ? resolve(pattern).path : "**/" + pattern) +
              (pattern.ends_with('/') ? "/**" : "");
    const bool ignores_case = condition.starts_with("gitdir/i:");
    return matches_glob("/" + (ignores_case ? lowercase(pattern) : pattern),
                        ignores_case ? lowercase(git_folder_) : git_folder_);
}

std::string path_in_git_file(const std::string& file, std::string_view prefix) {
    constexpr std::size_t longest = 8192;
    const std::string text = peek_file(file, AT_FDCWD, longest).value_or("");
    if (text.empty() || !text.starts_with(prefix)) {
        return "";
    }
    return resolve(join_path(parent_of(file), trim(std::string_view(text).substr(prefix.size())))).path;
}

std::string configured_worktree(const Host& host, const std::string& git_folder) {
    GitConfig config(host, git_folder);
    config.read(git_folder + "/config");
    config.read(git_folder + "/config.worktree");
    const std::string worktree = config.value("core.worktree");
    return worktree.empty() ? "" : resolve(join_path(git_folder, worktree)).path;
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
