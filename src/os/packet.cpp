#include "os/packet.h"

namespace agtsbx {
namespace {

// A text is its length and its bytes. A packet is its type, and for each field the name, a count and the
// values.
using Length = std::uint32_t;

void put_text(std::string& bytes, std::string_view text) {
    bytes += payload_of(static_cast<Length>(text.size()));
    bytes += text;
}

std::optional<Length> take_length(std::string_view& bytes) {
    if (bytes.size() < sizeof(Length)) {
        return std::nullopt;
    }
    const auto length = value_in<Length>(bytes);
    bytes.remove_prefix(sizeof length);
    return length <= bytes.size() ? std::optional(length) : std::nullopt;
}

std::optional<std::string> take_text(std::string_view& bytes) {
    const std::optional<Length> length = take_length(bytes);
    if (!length) {
        return std::nullopt;
    }
    std::string text(bytes.substr(0, *length));
    bytes.remove_prefix(*length);
    return text;
}

} // namespace

void Packet::set(std::string_view name, std::string value) {
    Strings values;
    values.push_back(std::move(value));
    set_list(name, std::move(values));
}

void Packet::set_optional(std::string_view name, const std::optional<std::string>& value) {
    if (value) {
        set(name, *value);
    }
}

void Packet::set_flag(std::string_view name, bool value) {
    if (value) {
        set_list(name, {});
    }
}

Strings Packet::list(std::string_view name) const {
    const auto field = fields_.find(name);
    return field == fields_.end() ? Strings() : field->second;
}

std::optional<std::string> Packet::optional_text(std::string_view name) const {
    const auto field = fields_.find(name);
    return field == fields_.end() || field->second.empty() ? std::nullopt
                                                           : std::optional(field->second.front());
}

std::uint64_t Packet::number(std::string_view name) const {
    return to_unsigned(text(name)).value_or(0);
}

std::string Packet::encode() const {
    std::string bytes;
    put_text(bytes, type_);
    for (const auto& [name, values] : fields_) {
        put_text(bytes, name);
        bytes += payload_of(static_cast<Length>(values.size()));
        for (const std::string& value : values) {
            put_text(bytes, value);
        }
    }
    return bytes;
}

std::optional<Packet> Packet::decode(std::string_view bytes) {
    constexpr std::size_t most_fields = 64;
    constexpr Length most_values = 1U << 20U;
    const std::optional<std::string> type = take_text(bytes);
    Packet packet(type.value_or(""));
    while (type && !bytes.empty()) {
        const std::optional<std::string> name = take_text(bytes);
        const std::optional<Length> count = name ? take_length(bytes) : std::nullopt;
        if (!name || !count || *count > most_values || packet.has(*name) ||
            packet.fields_.size() == most_fields) {
            return std::nullopt;
        }
        Strings& values = packet.fields_[*name];
        while (values.size() < *count) {
            std::optional<std::string> value = take_text(bytes);
            if (!value) {
                return std::nullopt;
            }
            values.push_back(std::move(*value));
        }
    }
    return type ? std::optional(std::move(packet)) : std::nullopt;
}

Packet packet_with(std::string_view type, std::string value) {
    Packet packet(type);
    packet.set("value", std::move(value));
    return packet;
}

Packet packet_with(std::string_view type, std::uint64_t value) {
    return packet_with(type, std::to_string(value));
}

} // namespace agtsbx
