#include "base/json.h"

#include "base/error.h"
#include "base/escape.h"

#include <set>

namespace agtsbx {
namespace {

template <typename Value>
std::optional<Value> member_at(const Json& object, const char* key, bool (*has_type)(const Json&),
                               const char* type) {
    const auto found = object.find(key);
    if (found == object.end() || found->is_null()) {
        return std::nullopt;
    }
    if (!has_type(*found)) {
        throw InputError("{} has to be {}", key, type);
    }
    return found->get<Value>();
}

} // namespace

std::string to_line(const Json& value) {
    return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json parse_json(std::string_view text) {
    constexpr int deepest = 64;
    constexpr std::size_t most_keys = 10'000; // An ordered object is searched from its start for each.
    std::vector<std::set<std::string>> keys;
    const auto inspect = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > deepest) {
            throw InputError("the JSON is nested more than {} deep", deepest);
        }
        if (event == Json::parse_event_t::object_start) {
            keys.emplace_back();
        } else if (event == Json::parse_event_t::object_end) {
            keys.pop_back();
        } else if (event == Json::parse_event_t::key &&
                   !keys.back().insert(parsed.get<std::string>()).second) {
            throw InputError("the key {} is given twice", quote(parsed.get<std::string>()));
        } else if (event == Json::parse_event_t::key && keys.back().size() > most_keys) {
            throw InputError("an object has more than {} keys", most_keys);
        }
        return true;
    };
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw InputError("it is UTF-16, and JSON has to be saved as UTF-8");
    }
    if (contains(text, '\0')) {
        throw InputError("it holds a NUL byte, so it is not JSON"); // The parser would take that for the end.
    }
    try {
        return Json::parse(text, inspect);
    } catch (const Json::exception& error) {
        constexpr std::size_t longest = 200;
        const std::string_view cause = error.what();
        throw InputError("it is not JSON: {}", escape(cause.substr(cause.find("] ") + 2, longest)));
    }
}

void expect_keys(const Json& object, std::string_view known_keys) {
    if (!object.is_object()) {
        throw InputError("an object is expected, and this is of the type {}", object.type_name());
    }
    const Strings known = split(known_keys);
    for (const auto& member : object.items()) {
        if (!contains(known, member.key())) {
            throw InputError("unknown key {}; the nearest is {}", quote(member.key()),
                             nearest(member.key(), known));
        }
    }
}

std::optional<std::string> text_at(const Json& object, const char* key) {
    return member_at<std::string>(
        object, key, [](const Json& value) { return value.is_string(); }, "a string");
}

std::optional<std::uint64_t> count_at(const Json& object, const char* key) {
    return member_at<std::uint64_t>(
        object, key, [](const Json& value) { return value.is_number_unsigned(); },
        "a whole number, and not negative");
}

std::optional<bool> flag_at(const Json& object, const char* key) {
    return member_at<bool>(
        object, key, [](const Json& value) { return value.is_boolean(); }, "true or false");
}

std::optional<Strings> texts_at(const Json& object, const char* key) {
    return member_at<Strings>(
        object, key,
        [](const Json& value) { return value.is_array() && std::ranges::all_of(value, &Json::is_string); },
        "a list of strings");
}

Json list_at(const Json& object, const char* key) {
    return member_at<Json>(
               object, key, [](const Json& value) { return value.is_array(); }, "a list")
        .value_or(Json::array());
}

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

} // namespace agtsbx
