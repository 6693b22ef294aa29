#pragma once

#include "model/sourced.h"
#include "policy/yaml/yaml.h"

#include "base/names.h"

namespace agtsbx {

/// One key of a YAML file with its value. Each accessor throws InputError if the shape is wrong.
class Setting {
public:
    Setting(std::string key, YamlPointer value, std::string file, int line)
        : key_(std::move(key)), value_(std::move(value)), file_(std::move(file)), line_(line) {}

    /// With its sections: "resources.memory".
    [[nodiscard]] const std::string& key() const { return key_; }
    /// "file:line".
    [[nodiscard]] std::string origin() const;

    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool flag() const;
    /// A list's items. A single value is a list of one, and no value a list of none.
    [[nodiscard]] Strings texts() const;
    [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs() const;
    /// A map whose names are the user's, each with settings out of `known_keys`. Their keys are just those.
    [[nodiscard]] std::vector<std::pair<std::string, std::vector<Setting>>>
    sections(const Strings& known_keys) const;
    /// A list of maps, each with its place and its settings out of `known_keys`.
    [[nodiscard]] std::vector<std::pair<std::string, std::vector<Setting>>>
    records(const Strings& known_keys) const;
    [[nodiscard]] bool is_empty() const { return value_->kind == YamlNode::Kind::empty; }
    [[nodiscard]] bool is_list() const { return value_->kind == YamlNode::Kind::list; }
    /// A path as this host knows it, given "~" and the folder that the file is in.
    [[nodiscard]] std::string host_path(const std::string& path, const std::string& home) const;

    template <typename Value>
    [[nodiscard]] Sourced<Value> sourced(Value value) const {
        return {std::move(value), origin()};
    }

private:
    std::string key_;
    YamlPointer value_;
    std::string file_;
    int line_;
};

/// The settings of a document, in the order of `known_keys`. An unknown key is an error that gives the
/// nearest known one. Top-level keys that start with "x-" or "." only hold anchors, and are passed over.
[[nodiscard]] std::vector<Setting> read_settings(const YamlPointer& root, const std::string& file,
                                                 const Strings& known_keys);

} // namespace agtsbx
