#pragma once

#include "base/text.h"
#include "os/fd.h"

#include <map>

namespace agtsbx {

/// A message between two processes of agtsbx: a type, named fields of any bytes, and file descriptors.
class Packet {
public:
    explicit Packet(std::string_view type = "") : type_(type) {}

    [[nodiscard]] const std::string& type() const { return type_; }
    [[nodiscard]] bool is(std::string_view type) const { return type_ == type; }

    void set_list(std::string_view name, Strings values) { fields_[std::string(name)] = std::move(values); }
    void set(std::string_view name, std::string value);
    void set_number(std::string_view name, std::uint64_t value) { set(name, std::to_string(value)); }
    // These two leave the field out if there is nothing to say.
    void set_optional(std::string_view name, const std::optional<std::string>& value);
    void set_flag(std::string_view name, bool value);

    [[nodiscard]] bool has(std::string_view name) const { return fields_.contains(name); }
    // A missing field reads as empty, or as 0.
    [[nodiscard]] Strings list(std::string_view name) const;
    [[nodiscard]] std::string text(std::string_view name) const { return optional_text(name).value_or(""); }
    [[nodiscard]] std::optional<std::string> optional_text(std::string_view name) const;
    [[nodiscard]] std::uint64_t number(std::string_view name) const;

    /// Without the descriptors.
    [[nodiscard]] std::string encode() const;
    /// Nothing if the bytes are not a packet's. It does not recurse, so no input can exhaust the stack.
    [[nodiscard]] static std::optional<Packet> decode(std::string_view bytes);

    std::vector<Fd> files;

private:
    std::string type_;
    std::map<std::string, Strings, std::less<>> fields_;
};

/// A packet with one field, "value".
[[nodiscard]] Packet packet_with(std::string_view type, std::string value);
[[nodiscard]] Packet packet_with(std::string_view type, std::uint64_t value);

/// A plain value as bytes, and back. Both sides have to be the same binary.
template <typename Value>
[[nodiscard]] std::string_view payload_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Value>
[[nodiscard]] Value value_in(std::string_view payload) {
    Value value{};
    payload.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

} // namespace agtsbx
