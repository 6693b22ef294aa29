#include "model/profile.h"

namespace agtsbx {

std::string parse_variable_name(std::string_view text, bool wildcard) {
    const std::string_view name = wildcard && text.ends_with('*') ? text.substr(0, text.size() - 1) : text;
    if (!is_word(name, "_.-")) {
        throw InputError("{} is not a variable's name{}", quote(text), wildcard ? " or PREFIX_*" : "");
    }
    return std::string(text);
}

std::string parse_module_name(std::string_view text) {
    if (text.starts_with("node:")) {
        text.remove_prefix(std::string_view("node:").size());
    }
    if (!is_word(text, "_.-/@")) {
        throw InputError("{} is not a module's name", quote(text));
    }
    return std::string(text);
}

std::string parse_image_name(std::string_view text) {
    if (!is_word(text, "._-/:@") || !is_word(text.substr(0, 1), "")) {
        throw InputError("{} is not an image's name, such as python:3.11-slim", quote(text));
    }
    return std::string(text);
}

Language parse_language(std::string_view text) {
    const std::string word = lowercase(text);
    const std::map<std::string, std::string> aliases = {
        {"python3", "python"}, {"javascript", "node"}, {"js", "node"}, {"sh", "bash"}};
    return parse_enum<Language>(aliases.contains(word) ? aliases.at(word) : std::string(text));
}

void allow_module(LanguageRules& rules, const std::string& name) {
    std::erase(rules.blocked_modules, name);
    if (rules.allowed_modules) {
        add_once(*rules.allowed_modules, name);
    }
}

} // namespace agtsbx
