#include "report/page.h"

#include "base/units.h"
#include "policy/options/table.h"

namespace agtsbx {

void Page::heading(std::string_view title) {
    text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", escape(title));
}

void Page::row(std::string_view label, std::string_view value, std::string_view note) {
    const std::string row =
        fmt::format("  {:<18}{:<46}  {}", escape(label) + " ", escape(value), escape(note));
    text_ += row.substr(0, row.find_last_not_of(' ') + 1) + "\n";
}

void Page::list(std::string_view label, const Strings& items, std::string_view note) {
    constexpr std::size_t width = 46;
    std::string current;
    for (const std::string& item : items) {
        if (!current.empty() && current.size() + item.size() + 2 > width) {
            row(std::exchange(label, ""), std::exchange(current, ""), std::exchange(note, ""));
        }
        current += (current.empty() ? "" : " ") + item + (&item == &items.back() ? "" : ",");
    }
    if (!current.empty()) {
        row(label, current, note);
    }
}

void Page::line(std::string_view text) {
    text_ += "  " + escape(text) + "\n";
}

void Page::network(const Profile& profile, bool loopback) {
    const NetworkMode mode = profile.network.value;
    const char* closed = loopback ? "its own loopback only" : "none";
    heading("Network");
    row("reaches",
        mode == NetworkMode::none   ? closed
        : mode == NetworkMode::host ? "all that the host does"
                                    : "allowed hosts, through the gateway",
        profile.network.origin);
    for (const NetworkRule& rule : profile.network_rules) {
        Strings ports;
        std::ranges::transform(rule.ports, std::back_inserter(ports),
                               [](Port port) { return std::to_string(port); });
        row("allowed",
            fmt::format("{} (port {})", rule.text == "*" ? "any public host" : rule.text, join(ports, ", ")),
            rule.origin);
    }
    for (const Port port : profile.published_ports) {
        row("published", fmt::format("127.0.0.1:{}", port));
    }
}

void Page::oversight(const Profile& profile) {
    const auto quota = [&](const char* title, const Sourced<Limit>& limit,
                           std::string (*format)(std::uint64_t)) {
        if (limit.value) {
            row(title, format(*limit.value), limit.origin);
        }
    };
    heading("Oversight (quotas bind a run with --agent-id)");
    quota("runs an hour", profile.quotas.runs_per_hour, format_count);
    quota("runs a day", profile.quotas.runs_per_day, format_count);
    quota("CPU time an hour", profile.quotas.cpu_ms_per_hour, format_duration);
    quota("cooldown", profile.quotas.cooldown_ms, format_duration);
    list("monitors", monitor_names(profile.monitoring));
    list("kill switches", kill_switch_names(profile.monitoring));
    simple_rules(profile);
}

void Page::simple_rules(const SimpleRules& rules) {
    bool has_heading = false;
    for (const OptionRow& option : option_table()) {
        if (!option.rule || !option.is_shown) {
            continue;
        }
        for (const auto& [word, origin] : option.rule->get(rules)) {
            if (!std::exchange(has_heading, true)) {
                heading("Other rules");
            }
            row(option.rule->key, word, origin);
        }
    }
}

void Page::limits(const Limits& limits) {
    heading("Limits");
    for (const LimitKind& kind : limit_kinds()) {
        const Sourced<Limit>& limit = limits.*kind.member;
        if (kind.is_shown_for(limits)) {
            row(kind.title, format_limit(kind, limit.value), limit.origin);
        }
    }
}

void Page::denied_commands(const CommandRules& rules) {
    Strings origins;
    for (const CommandRule& rule : rules) {
        add_once(origins, rule.origin);
    }
    for (const std::string& origin : origins) {
        Strings texts;
        for (const CommandRule& rule : rules) {
            if (rule.origin == origin) {
                texts.push_back(text_of(rule));
            }
        }
        list("denied", texts, origin);
    }
}

} // namespace agtsbx
