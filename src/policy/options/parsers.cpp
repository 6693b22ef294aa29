#include "policy/options/parsers.h"

#include "os/files.h"

namespace agtsbx {

NamedPath parse_named_path(const std::string& text, bool writable, const char* option) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string::npos || link_status_of(text)) {
        return {text, "", writable, option};
    }
    if (colon == 0 || colon + 1 == text.size()) {
        throw InputError("{} is not PATH or PATH:DEST", quote(text));
    }
    const std::string destination = text.substr(colon + 1);
    if (destination == "ro" || destination == "rw") {
        throw InputError("{} ends in a mode, which only --volume takes", quote(text));
    }
    return {text.substr(0, colon), destination, writable, option};
}

NamedPath parse_volume(const std::string& text) {
    const bool has_mode = text.ends_with(":ro") || text.ends_with(":rw");
    NamedPath path = parse_named_path(has_mode ? text.substr(0, text.rfind(':')) : text,
                                      !text.ends_with(":ro"), "--volume");
    if (path.destination.empty()) {
        throw InputError("{} is not HOST:DEST or HOST:DEST:ro", quote(text));
    }
    return path;
}

VariableRequest parse_variable(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
        return {parse_variable_name(text, true), std::nullopt};
    }
    return {parse_variable_name(text.substr(0, equals), false), text.substr(equals + 1)};
}

Strings comma_separated(const std::string& text) {
    Strings items = split(text, ", ");
    if (items.empty()) {
        throw InputError("the list is empty");
    }
    return items;
}

} // namespace agtsbx
