#include "cli/views/events.h"

namespace agtsbx {
namespace {

/// The fields that tell most of each type of event, in one order.
constexpr std::string_view telling_fields = "kind verdict severity pattern cause from to risk_level ring "
                                            "outcome exit_code reason until state rule command "
                                            "detail evidence message logs artifacts homes saved_head";

std::string text_of_field(const Json& value) {
    const bool is_command = value.is_array() && std::ranges::all_of(value, &Json::is_string);
    return is_command          ? command_line(value.get<Strings>())
           : value.is_string() ? value.get<std::string>()
                               : value.dump();
}

std::string line_for_people(const Json& event) {
    static const Strings names = split(telling_fields);
    const auto field = [&](const char* name) {
        return event.value(name, Json()).is_null() ? "-" : text_of_field(event[name]);
    };
    std::string text = fmt::format("{:>5}  {}  {:<18}  {:<12}  {:<8}", field("seq"), field("time"),
                                   field("type"), field("agent_id"), field("run_id").substr(0, 8));
    for (const std::string& name : names) {
        text += event.value(name, Json()).is_null()
                    ? ""
                    : fmt::format("  {}={}", name, text_of_field(event[name]));
    }
    return text;
}

} // namespace

void print_events(Console& console, const EventFilter& filter, std::int64_t first, std::int64_t last) {
    if (first > last) {
        return;
    }
    for_each_event(console.state().database(), first, last, [&](const std::string& line) {
        if (filter.matches(line)) {
            // A line is written as plain ASCII, so escaping changes only one that somebody else wrote.
            print(escape(console.wants_json() ? line : line_for_people(parse_event(line))) + "\n");
        }
        return true;
    });
}

std::int64_t start_of_last(const Database& database, const EventFilter& filter, std::uint64_t count,
                           std::int64_t end) {
    std::int64_t first = end + 1;
    for_each_event(database, end, 0, [&](const std::string& line) {
        if (count > 0 && filter.matches(line)) {
            first = head_of(line).value_or(Head()).seq;
            --count;
        }
        return count > 0;
    });
    return first;
}

} // namespace agtsbx
