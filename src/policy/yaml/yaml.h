#pragma once

// YAML as plain, bounded data. yaml-cpp does the parsing; what it leaves to its callers is settled here:
// duplicate keys, merge keys, alias bombs, further documents.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace agtsbx {

constexpr std::size_t largest_yaml_bytes = 1U << 20U;

struct YamlNode;
using YamlPointer = std::shared_ptr<const YamlNode>;

struct YamlField {
    std::string key;
    int line = 0;
    YamlPointer value;
};

struct YamlNode {
    enum class Kind { empty, scalar, list, map };
    Kind kind = Kind::empty;
    int line = 0;
    std::string text; ///< A scalar as written: nothing is converted to a number or a boolean.
    std::vector<YamlPointer> items;
    std::vector<YamlField> fields;
};

/// Parses one document in UTF-8, -16 or -32. Throws InputError starting with "<file>:<line>: ".
[[nodiscard]] YamlPointer parse_yaml(std::string_view bytes, const std::string& file);

} // namespace agtsbx
