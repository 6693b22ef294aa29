#include "policy/yaml/yaml_image.h"

#include "base/text.h"

namespace agtsbx {
namespace {

// An image is a series of NUL-terminated words, which no scalar can hold.

std::string word(const std::string& text) {
    return text + '\0';
}

template <typename Number>
std::string number(Number value) {
    return word(std::to_string(static_cast<long>(value)));
}

std::string_view take_word(std::string_view& image) {
    const std::string_view text = image.substr(0, image.find('\0'));
    image.remove_prefix(text.size() + 1);
    return text;
}

int take_number(std::string_view& image) {
    return static_cast<int>(to_unsigned(take_word(image)).value_or(0));
}

YamlPointer take_node(std::string_view& image) {
    auto node = std::make_shared<YamlNode>();
    node->kind = static_cast<YamlNode::Kind>(take_number(image));
    node->line = take_number(image);
    node->text = take_word(image);
    for (int left = take_number(image); left > 0; --left) {
        node->items.push_back(take_node(image));
    }
    for (int left = take_number(image); left > 0; --left) {
        node->fields.push_back({std::string(take_word(image)), take_number(image), take_node(image)});
    }
    return node;
}

} // namespace

std::string pack_yaml(const YamlNode& node) {
    std::string image = number(node.kind) + number(node.line) + word(node.text) + number(node.items.size());
    for (const YamlPointer& item : node.items) {
        image += pack_yaml(*item);
    }
    image += number(node.fields.size());
    for (const YamlField& field : node.fields) {
        image += word(field.key) + number(field.line) + pack_yaml(*field.value);
    }
    return image;
}

YamlPointer unpack_yaml(std::string_view image) {
    return take_node(image);
}

} // namespace agtsbx
