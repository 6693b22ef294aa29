#include "report/policy_json.h"

namespace agtsbx {
namespace {

/// A whole number stays one, so that a program can compare it as text.
Json from_thousandths(Limit value) {
    if (!value) {
        return {};
    }
    return *value % 1000 == 0 ? Json(*value / 1000) : Json(static_cast<double>(*value) / 1000);
}

} // namespace

void add_limits_and_commands(Json& object, const Limits& limits, const CommandRules& rules) {
    const auto add = [&](const char* name, const Sourced<Limit>& limit, bool in_thousandths) {
        object["limits"][name] = in_thousandths ? from_thousandths(limit.value) : or_null(limit.value);
        object["origins"][name] = limit.origin;
    };
    add("memory_bytes", limits.memory_bytes, false);
    add("cpu", limits.cpu_thousandths, true);
    add("timeout_seconds", limits.timeout_ms, true);
    add("max_processes", limits.processes, false);
    add("max_open_files", limits.open_files, false);
    add("tmp_bytes", limits.temp_bytes, false);
    add("max_file_bytes", limits.file_bytes, false);
    add("storage_bytes", limits.stage_bytes, false);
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
