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

/// A first pass that builds nothing, so that what would be slow to build is refused quickly.
class JsonInspector : public Json::json_sax_t {
public:
    bool null() override { return count_value(); }
    bool boolean(bool /*value*/) override { return count_value(); }
    bool number_integer(number_integer_t /*value*/) override { return count_value(); }
    bool number_unsigned(number_unsigned_t /*value*/) override { return count_value(); }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count_value(); }
    bool string(string_t& /*value*/) override { return count_value(); }
    bool binary(binary_t& /*value*/) override { return count_value(); }
    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override {
        constexpr std::size_t most_keys = 500; // An ordered object is searched from its start for each.
        if (!keys_.back().insert(name).second) {
            throw InputError("the key {} is given twice", quote(name));
        }
        return within(keys_.back().size(), most_keys, "keys in one object");
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        constexpr std::size_t longest = 200;
        const std::string_view cause = error.what();
        throw InputError("it is not JSON: {}", escape(cause.substr(cause.find("] ") + 2, longest)));
    }

private:
    static bool within(std::size_t count, std::size_t most, const char* what) {
        if (count > most) {
            throw InputError("the JSON has more than {} {}", most, what);
        }
        return true;
    }

    bool count_value() { return within(++values_, 100'000, "values"); }

    bool enter() {
        keys_.emplace_back();
        return count_value() && within(keys_.size(), 64, "levels");
    }

    bool leave() {
        keys_.pop_back();
        return true;
    }

    std::vector<std::set<std::string>> keys_;
    std::size_t values_ = 0;
};

} // namespace

std::string to_line(const Json& value) {
    return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json parse_json(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw InputError("it is UTF-16, and JSON has to be saved as UTF-8");
    }
    if (contains(text, '\0')) {
        throw InputError("it holds a NUL byte, so it is not JSON"); // The parser would take that for the end.
    }
    JsonInspector inspector;
    Json::sax_parse(text, &inspector);
    return Json::parse(text);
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
