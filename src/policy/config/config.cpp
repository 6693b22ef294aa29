#include "policy/config/config.h"

#include "base/units.h"
#include "os/files.h"
#include "policy/yaml/setting.h"

#include <functional>

namespace agtsbx {
namespace {

using Take = std::function<void(const Setting&)>;
using Keys = std::vector<std::pair<std::string, Take>>;

constexpr Score no_penalty_yet{-1};

Strings names_of(const Keys& keys) {
    Strings names;
    std::ranges::transform(keys, std::back_inserter(names), &Keys::value_type::first);
    return names;
}

void apply_all(const Keys& keys, const std::vector<Setting>& settings) {
    for (const Setting& setting : settings) {
        const Take& apply = std::ranges::find(keys, setting.key(), &Keys::value_type::first)->second;
        at_place(setting.origin() + ": " + setting.key(), [&] { apply(setting); });
    }
}

/// For a map whose names are the user's. `keys_for` gives the keys that fill in one of them.
Take sections(std::string_view names,
              const std::function<Keys(const std::string&, const Setting&)>& keys_for) {
    return [=](const Setting& setting) {
        for (const auto& [name, settings] : setting.sections(split(names))) {
            apply_all(keys_for(name, setting), settings);
        }
    };
}

template <typename Target>
Take score(Target& target) {
    return [&](const Setting& setting) { target = parse_score(setting.text()); };
}

template <typename Target>
Take flag(Target& target) {
    return [&](const Setting& setting) { target = setting.flag(); };
}

Take allowance(Limit& target, std::uint64_t (*parse_number)(std::string_view) = parse_count) {
    return [=, &target](const Setting& setting) { target = parse_allowance(setting.text(), parse_number); };
}

Take duration(std::int64_t& target, std::uint64_t least_ms = 1) {
    return [=, &target](const Setting& setting) {
        constexpr std::uint64_t longest = 3650 * day_ms;
        const std::uint64_t value = parse_duration(setting.text());
        if (value < least_ms || value > longest) {
            throw InputError("{} is out of range: give {} to {}", quote(setting.text()),
                             least_ms == 0 ? "0" : format_duration(least_ms), format_duration(longest));
        }
        target = static_cast<std::int64_t>(value);
    };
}

/// A change of score, which has to have the sign of its direction.
Take step(Score& target, bool is_loss) {
    return [=, &target](const Setting& setting) {
        const std::string text(trim(setting.text()));
        const std::size_t digits = std::min(text.find_first_of("0123456789."), text.size());
        const std::string sign = text.substr(0, digits);
        const bool is_right = is_loss ? sign == "-" || sign == "\u2212" : sign.empty() || sign == "+";
        target = parse_score(digits == text.size() ? text : text.substr(digits));
        if (!is_right && !(sign.empty() && target == Score())) {
            throw InputError("{} has the wrong sign: write it as {}", quote(text), is_loss ? "-0.1" : "0.05");
        }
    };
}

Take command_rules(CommandRules& target, const std::string& key, const std::string& hint,
                   Rule::Kind kind = Rule::Kind::denied_command) {
    return [=, &target](const Setting& setting) {
        for (const std::string& text : setting.texts()) {
            CommandRule rule = parse_command_rule(text, key, setting.origin());
            rule.hint = hint;
            rule.kind = kind;
            add_rule(target, std::move(rule));
        }
    };
}

template <typename Target>
Take names(Target& target, std::string (*parse)(std::string_view)) {
    return [=, &target](const Setting& setting) {
        Strings parsed;
        std::ranges::transform(setting.texts(), std::back_inserter(parsed), parse);
        target = parsed;
    };
}

constexpr std::string_view list_key_names = "allow_actions deny_actions allow_commands deny_commands";

Keys list_keys(Lists& lists, const std::string& key) {
    lists.key = key;
    return {{"allow_actions", names(lists.allowed_actions, parse_action_pattern)},
            {"deny_actions", names(lists.denied_actions, parse_action_pattern)},
            {"allow_commands", names(lists.allowed_commands, parse_command_name)},
            {"deny_commands", command_rules(lists.denied_commands, key + ".deny_commands", "")}};
}

Keys action_keys(ActionRule& rule) {
    return {
        {"ring", [&](const Setting& s) { rule.ring = static_cast<int>(parse_choice(s.text(), "0 1 2 3")); }},
        {"risk_weight", score(rule.risk_weight)},
        {"reversible", flag(rule.reversible)},
        {"approval", flag(rule.approval)}};
}

Keys scan_keys(ScanCategory& category) {
    return {{"penalty", score(category.penalty)},
            {"patterns", [&](const Setting& setting) {
                 constexpr std::size_t most_patterns = 200;
                 category.patterns = setting.texts();
                 if (category.patterns.size() > most_patterns) {
                     throw InputError("the list is too long: the limit is {} patterns", most_patterns);
                 }
                 std::ranges::for_each(category.patterns, check_scan_pattern);
             }}};
}

Keys section_keys(Config& config) {
    using Name = const std::string&;
    return {
        {"actions", sections("ring risk_weight reversible approval",
                             [&](Name name, const Setting& setting) {
                                 return action_keys(config.actions.emplace_back(
                                     ActionRule{parse_action_pattern(name), setting.origin()}));
                             })},
        {"rings", sections(list_key_names,
                           [&](Name name, const Setting& /*setting*/) {
                               return list_keys(
                                   config.ring_lists[static_cast<Ring>(parse_choice(name, "1 2 3") + 1)],
                                   "rings." + name);
                           })},
        {"agents", sections(list_key_names,
                            [&](Name name, const Setting& /*setting*/) {
                                return list_keys(
                                    config.agent_lists[name == anonymous_agent ? name : parse_agent_id(name)],
                                    "agents." + name);
                            })},
        {"scan",
         sections("penalty patterns",
                  [&](Name name, const Setting& /*setting*/) {
                      return scan_keys(
                          config.scan.try_emplace(name, ScanCategory{no_penalty_yet, {}}).first->second);
                  })},
    };
}

Keys trust_keys(Config& config) {
    TrustRules& trust = config.trust;
    return {
        {"trust.initial", score(trust.initial)},
        {"trust.on_success", step(trust.gain, false)},
        {"trust.on_failure", step(trust.loss, true)},
        {"trust.earn_ceiling", score(trust.earn_ceiling)},
        {"trust.failure",
         [&](const Setting& s) {
             trust.only_violations_fail = parse_choice(s.text(), "nonzero-exit violation") == 1;
         }},
        {"trust.thresholds.low", score(trust.thresholds.low_risk)},
        {"trust.thresholds.medium", score(trust.thresholds.medium_risk)},
        {"trust.thresholds.ring_1", score(trust.thresholds.ring_1)},
        {"trust.thresholds.ring_2", score(trust.thresholds.ring_2)},
        {"limits.max_concurrent", allowance(config.caps.concurrent)},
        {"limits.max_per_hour", allowance(config.caps.runs_per_hour)},
        {"limits.ring_calls_per_minute.1", allowance(config.caps.runs_per_minute[Ring::privileged])},
        {"limits.ring_calls_per_minute.2", allowance(config.caps.runs_per_minute[Ring::standard])},
        {"limits.ring_calls_per_minute.3", allowance(config.caps.runs_per_minute[Ring::confined])},
        {"quarantine.violations", allowance(config.quarantine.violations)},
        {"quarantine.window", duration(config.quarantine.window_ms)},
        {"quarantine.grace", duration(config.quarantine.grace_ms, 0)},
    };
}

/// Elsewhere a bare number is seconds. Here it would be meant as days, and gc would remove everything.
std::uint64_t parse_age(std::string_view text) {
    if (is_word(trim(text), ".") && lowercase(text).find_first_of("dhms") == std::string::npos) {
        throw InputError("{} needs a unit, as in 30d", quote(text));
    }
    return parse_duration(text);
}

/// A program with a slash is relative to the file, and never to where some run happens to start.
Strings notify_command(const Setting& setting, const std::string& home) {
    Strings command = setting.texts();
    if (command.size() == 1 && contains(command.front(), ' ') &&
        !exists(setting.host_path(command.front(), home))) {
        throw InputError(
            "no shell reads it: write the program and each argument as an item, as in [sh, -c, '...']");
    }
    if (!command.empty() && (command.front().empty() || contains(command.front(), '/'))) {
        command.front() = setting.host_path(command.front(), home);
    }
    return command;
}

Keys operator_keys(Config& config, const std::string& home) {
    AlertRules& alerts = config.alerts;
    return {
        {"elevation.ttl", duration(config.elevation.usual_ms)},
        {"elevation.max_ttl", duration(config.elevation.longest_ms)},
        {"elevation.ring_1_score", score(config.elevation.ring_1_score)},
        {"elevation.ring_2_score", score(config.elevation.ring_2_score)},
        {"elevation.keys",
         [&](const Setting& setting) {
             for (const std::string& path : setting.texts()) {
                 config.elevation.key_files.push_back(setting.host_path(path, home));
             }
         }},
        {"approvals.timeout", duration(config.approvals.timeout_ms)},
        {"approvals.prompt", flag(config.approvals.prompt)},
        {"approvals.commands",
         command_rules(config.approvals.commands, "approvals.commands",
                       "a run of just that command, which waits for approval", Rule::Kind::needs_approval)},
        {"approvals.risk_weight", score(config.approvals.from_risk_weight)},
        {"approvals.irreversible", flag(config.approvals.irreversible)},
        {"notify.command", [&](const Setting& s) { alerts.command = notify_command(s, home); }},
        {"notify.timeout", duration(alerts.command_timeout_ms)},
        {"alerts.failure_rate", score(alerts.failure_rate)},
        {"alerts.min_runs", allowance(alerts.fewest_runs)},
        {"alerts.runs_per_hour", allowance(alerts.runs_per_hour)},
        {"alerts.share_of_limit", score(alerts.share_of_limit)},
        {"alerts.repeat_after", duration(alerts.repeat_after_ms, 0)},
        {"monitors.destinations", allowance(config.threats.destinations)},
        {"monitors.upload", allowance(config.threats.upload_bytes, parse_size)},
        {"monitors.denials", allowance(config.threats.denials)},
        {"retention", allowance(config.retention_ms, parse_age)},
        {"lock_timeout", duration(config.lock_timeout_ms)},
    };
}

void check_agreement(const Config& config, bool names_usual_ttl) {
    const Thresholds& thresholds = config.trust.thresholds;
    if (thresholds.low_risk < thresholds.medium_risk || thresholds.ring_1 < thresholds.ring_2) {
        throw InputError("trust.thresholds: low cannot be below medium, nor ring_1 below ring_2");
    }
    if (names_usual_ttl && config.elevation.usual_ms > config.elevation.longest_ms) {
        throw InputError("elevation.ttl is longer than elevation.max_ttl");
    }
    for (const ActionRule& rule : config.actions) {
        if (std::ranges::count(config.actions, rule.pattern, &ActionRule::pattern) > 1) {
            throw InputError("actions has {} twice; ids ignore case", rule.pattern);
        }
    }
    const ScanCategories built_in = built_in_scan_categories();
    for (const auto& [name, category] : config.scan) {
        if ((category.patterns.empty() || category.penalty == no_penalty_yet) && !built_in.contains(name)) {
            throw InputError(
                "scan.{} needs patterns and a penalty; the built-in categories are network, file_operations, "
                "code_execution and sensitive_data",
                name);
        }
    }
}

} // namespace

Config read_config(const std::string& file, const std::string& home) {
    Config config;
    config.file = file;
    const YamlPointer root = parse_yaml(read_named_file(file, "the configuration", largest_yaml_bytes), file);
    if (root->kind == YamlNode::Kind::empty) {
        return config;
    }
    Keys keys = trust_keys(config);
    append(keys, operator_keys(config, home));
    append(keys, section_keys(config));
    const std::vector<Setting> settings = read_settings(root, file, names_of(keys));
    apply_all(keys, settings);
    at_place(file, [&] {
        check_agreement(config, std::ranges::count(settings, "elevation.ttl", &Setting::key) > 0);
    });
    return config;
}

} // namespace agtsbx
