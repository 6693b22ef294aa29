#include "report/policy_json.h"

#include "policy/options/table.h"

namespace agtsbx {
namespace {

/// A whole number stays one, so that a program can compare it as text.
Json from_thousandths(Limit value) {
    if (!value) {
        return {};
    }
    return *value % 1000 == 0 ? Json(*value / 1000) : Json(static_cast<double>(*value) / 1000);
}

Json rule_json(const SimpleRule& rule, const Profile& profile) {
    const Strings words = words_of(rule.get(profile));
    if (rule.type == SimpleRule::Type::flag) {
        return words.front() == "true";
    }
    return rule.type == SimpleRule::Type::list ? Json(words) : Json(words.front());
}

} // namespace

void add_limits_and_commands(Json& object, const Limits& limits, const CommandRules& rules) {
    // These two lead, although the table starts with the timeout.
    for (const char* name : {"memory_bytes", "cpu"}) {
        object["limits"][name] = nullptr;
        object["origins"][name] = nullptr;
    }
    for (const LimitKind& kind : limit_kinds()) {
        if (!kind.is_shown_for(limits)) {
            continue;
        }
        const Sourced<Limit>& limit = limits.*kind.member;
        const std::string name(kind.json_name);
        object["limits"][name] =
            kind.unit.is_thousandths ? from_thousandths(limit.value) : or_null(limit.value);
        object["origins"][name] = limit.origin;
    }
    object["denied_commands"] = Json::array();
    for (const CommandRule& rule : rules) {
        object["denied_commands"].push_back(text_of(rule));
    }
}

void add_oversight(Json& object, const Profile& profile) {
    const Quotas& quotas = profile.quotas;
    object["quotas"] = {{"runs_per_hour", or_null(quotas.runs_per_hour.value)},
                        {"runs_per_day", or_null(quotas.runs_per_day.value)},
                        {"cpu_seconds_per_hour", from_thousandths(quotas.cpu_ms_per_hour.value)},
                        {"cooldown_seconds", from_thousandths(quotas.cooldown_ms.value)}};
    object["monitors"] = monitor_names(profile.monitoring);
    object["kill_switches"] = kill_switch_names(profile.monitoring);
    for (const OptionRow& row : option_table()) {
        if (row.rule && row.is_shown) {
            object["rules"][std::string(row.rule->key)] = rule_json(*row.rule, profile);
        }
    }
}

Json network_json(const Profile& profile, bool loopback) {
    Strings allowed;
    std::ranges::transform(profile.network_rules, std::back_inserter(allowed), &NetworkRule::text);
    return {{"mode", word_for(profile.network.value)},
            {"loopback", loopback},
            {"allow", allowed},
            {"published_ports", profile.published_ports}};
}

} // namespace agtsbx
