#include "explain/profile_text.h"

#include "base/error.h"
#include "base/escape.h"
#include "policy/yaml/yaml.h"

namespace agtsbx {
namespace {

Json json_of_yaml(const YamlNode& node) {
    Json value = node.kind == YamlNode::Kind::scalar ? Json(node.text)
                 : node.kind == YamlNode::Kind::list ? Json::array()
                                                     : Json();
    for (const YamlPointer& item : node.items) {
        value.push_back(json_of_yaml(*item));
    }
    for (const YamlField& field : node.fields) {
        value[field.key] = json_of_yaml(*field.value);
    }
    return value;
}

/// A "#" after a space starts one, unless it is within quotes.
std::optional<std::string> comment_in(const std::string& line) {
    char quote_mark = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char before = at == 0 ? ' ' : line[at - 1];
        if (quote_mark != 0) {
            quote_mark = line[at] == quote_mark && before != '\\' ? '\0' : quote_mark;
        } else if ((line[at] == '"' || line[at] == '\'') && contains(std::string_view(" [{,"), before)) {
            quote_mark = line[at];
        } else if (line[at] == '#' && (before == ' ' || before == '\t')) {
            return std::string(trim(line.substr(at + 1)));
        }
    }
    return std::nullopt;
}

/// JSON's strings are YAML's too.
std::string scalar_text(const std::string& text) {
    const bool is_plain =
        is_word(text, "._/+-~") && !text.starts_with('-') && text != "~" && lowercase(text) != "null";
    return is_plain ? text : Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string flow_text(const Json& value, std::size_t column) {
    constexpr std::size_t width = 100;
    if (!value.is_structured()) {
        return value.is_null() ? "" : scalar_text(value.get<std::string>());
    }
    std::string text;
    for (const auto& item : value.items()) {
        const std::string piece =
            (value.is_object() ? scalar_text(item.key()) + ": " : "") + flow_text(item.value(), column);
        const std::size_t line_length =
            contains(text, '\n') ? text.size() - text.rfind('\n') : column + text.size();
        text += text.empty()                         ? ""
                : line_length + piece.size() > width ? ",\n" + std::string(column + 1, ' ')
                                                     : ", ";
        text += piece;
    }
    return value.is_object() ? fmt::format("{{{}}}", text) : fmt::format("[{}]", text);
}

} // namespace

ProfileText read_profile_text(const std::string& bytes, const std::string& file) {
    ProfileText profile;
    if (const Json keys = json_of_yaml(*parse_yaml(bytes, file)); keys.is_object()) {
        profile.keys = keys;
    }
    if (!is_utf8(bytes) || contains(bytes, '\0')) {
        throw InputError("{} is not UTF-8, so its comments would be lost", file);
    }
    for (const std::string& line : split(without_byte_order_mark(bytes), "\r\n")) {
        if (const std::optional<std::string> comment = comment_in(line)) {
            profile.comments_below.push_back(*comment);
        }
        if (!trim(line).empty() && !trim(line).starts_with('#')) {
            append(profile.comments_above, std::exchange(profile.comments_below, {}));
        }
    }
    return profile;
}

std::string write_profile_text(const ProfileText& profile, const std::map<std::string, std::string>& notes) {
    std::string text;
    const auto add_comments = [&](const Strings& comments) {
        for (const std::string& comment : comments) {
            text += comment.empty() ? "#\n" : fmt::format("# {}\n", escape(comment));
        }
    };
    const auto add_key = [&](const std::string& indent, const std::string& path, const std::string& key,
                             const Json& value) {
        if (const auto note = notes.find(path); note != notes.end()) {
            text += fmt::format("{}# {}\n", indent, note->second);
        }
        const std::string start = fmt::format("{}{}: ", indent, scalar_text(key));
        text += start + flow_text(value, start.size()) + "\n";
    };
    add_comments(profile.comments_above);
    for (const auto& section : profile.keys.items()) {
        if (!section.value().is_object()) {
            add_key("", section.key(), section.key(), section.value());
            continue;
        }
        text += fmt::format("\n{}:\n", scalar_text(section.key()));
        for (const auto& key : section.value().items()) {
            add_key("  ", section.key() + "." + key.key(), key.key(), key.value());
        }
    }
    text += profile.comments_below.empty() ? "" : "\n";
    add_comments(profile.comments_below);
    return text;
}

} // namespace agtsbx
