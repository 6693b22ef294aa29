#include "policy/yaml/setting.h"

#include "base/paths.h"

namespace agtsbx {
namespace {

using Kind = YamlNode::Kind;

std::string scalar_text(const YamlNode& node) {
    if (node.kind == Kind::empty) {
        throw InputError("a value is missing");
    }
    if (node.kind != Kind::scalar) {
        throw InputError("expected a single value, not a {}", node.kind == Kind::list ? "list" : "map");
    }
    return node.text;
}

std::string advice_for_unknown(const std::string& section, const std::string& name,
                               const Strings& known_keys) {
    if (to_unsigned(name)) {
        return "if it is part of a number, write a decimal point in place of the comma";
    }
    if (contains(name, ':') || contains(name, '=')) {
        return "write a colon and a space between a key and its value";
    }
    Strings siblings;
    for (const std::string& key : known_keys) {
        if (key.ends_with("." + name)) {
            return fmt::format("did you mean '{}'? Check its section and indentation", key);
        }
        if (key.starts_with(section)) {
            add_once(siblings, split(key.substr(section.size()), ".").front());
        }
    }
    return fmt::format("did you mean '{}'?", nearest(name, siblings));
}

void collect(const YamlNode& map, const std::string& section, const std::string& file,
             const Strings& known_keys, std::vector<Setting>& settings) {
    for (const YamlField& field : map.fields) {
        const std::string key = section + field.key;
        const std::string inner_section = key + ".";
        const bool plain = !contains(field.key, '.');
        if (section.empty() && (key.starts_with("x-") || key.starts_with('.'))) {
            continue;
        }
        if (plain && contains(known_keys, key)) {
            settings.emplace_back(key, field.value, file, field.line);
        } else if (!plain || std::ranges::none_of(known_keys, [&](const std::string& known) {
                       return known.starts_with(inner_section);
                   })) {
            throw InputError("{}:{}: unknown key {}; {}", file, field.line, quote(key),
                             plain ? advice_for_unknown(section, field.key, known_keys)
                                   : "write each part of a dotted key as a section of its own");
        } else if (field.value->kind == Kind::map) {
            collect(*field.value, inner_section, file, known_keys, settings);
        } else if (field.value->kind != Kind::empty) {
            throw InputError("{}:{}: {} is a section: it takes 'key: value' lines", file, field.line, key);
        }
    }
}

} // namespace

std::string Setting::origin() const {
    return fmt::format("{}:{}", file_, line_);
}

std::string Setting::text() const {
    return scalar_text(*value_);
}

bool Setting::flag() const {
    const std::string word = lowercase(trim(text()));
    if (!contains(split("true yes on false no off"), word)) {
        throw InputError("{} is not true or false", quote(text()));
    }
    return word == "true" || word == "yes" || word == "on";
}

Strings Setting::texts() const {
    if (value_->kind == Kind::map) {
        throw InputError("expected a list, not a map");
    }
    Strings texts;
    if (value_->kind == Kind::scalar) {
        texts.push_back(value_->text);
    }
    for (const YamlPointer& item : value_->items) {
        texts.push_back(scalar_text(*item));
    }
    constexpr std::size_t most_items = 10'000;
    if (texts.size() > most_items) {
        throw InputError("the list is too long: the limit is {} items", most_items);
    }
    return texts;
}

std::vector<std::pair<std::string, std::string>> Setting::pairs() const {
    if (value_->kind == Kind::scalar || value_->kind == Kind::list) {
        throw InputError("expected 'NAME: value' lines");
    }
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const YamlField& field : value_->fields) {
        pairs.emplace_back(field.key, field.value->kind == Kind::empty ? "" : scalar_text(*field.value));
    }
    return pairs;
}

std::vector<std::pair<std::string, std::vector<Setting>>> Setting::sections(const Strings& known_keys) const {
    if (value_->kind == Kind::scalar || value_->kind == Kind::list) {
        throw InputError("expected 'NAME: {{key: value}}' lines");
    }
    std::vector<std::pair<std::string, std::vector<Setting>>> sections;
    for (const YamlField& field : value_->fields) {
        sections.emplace_back(field.key, field.value->kind == Kind::empty
                                             ? std::vector<Setting>()
                                             : read_settings(field.value, file_, known_keys));
    }
    return sections;
}

std::vector<std::pair<std::string, std::vector<Setting>>> Setting::records(const Strings& known_keys) const {
    if (value_->kind == Kind::scalar || value_->kind == Kind::map) {
        throw InputError("{}: {}: expected a list, with a dash before each item", origin(), key_);
    }
    std::vector<std::pair<std::string, std::vector<Setting>>> records;
    for (const YamlPointer& item : value_->items) {
        records.emplace_back(fmt::format("{}:{}", file_, item->line),
                             item->kind == Kind::empty ? std::vector<Setting>()
                                                       : read_settings(item, file_, known_keys));
    }
    return records;
}

std::string Setting::host_path(const std::string& path, const std::string& home) const {
    if (path.empty()) {
        throw InputError("a path is empty");
    }
    return join_path(parent_of(file_), expand_tilde(path, home));
}

std::vector<Setting> read_settings(const YamlPointer& root, const std::string& file,
                                   const Strings& known_keys) {
    if (root->kind == Kind::empty) {
        throw InputError("{}: the file is empty", file);
    }
    if (root->kind != Kind::map) {
        throw InputError("{}:{}: expected 'key: value' lines, with a space after each colon", file,
                         root->line);
    }
    std::vector<Setting> settings;
    collect(*root, "", file, known_keys, settings);
    std::ranges::sort(settings, {},
                      [&](const Setting& setting) { return std::ranges::find(known_keys, setting.key()); });
    return settings;
}

} // namespace agtsbx
