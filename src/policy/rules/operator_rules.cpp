#include "policy/rules/operator_rules.h"

#include "base/paths.h"

namespace agtsbx {
namespace {

std::vector<const Lists*> lists_for(const Policy& policy, const Config& config) {
    std::vector<const Lists*> lists;
    if (const auto found = config.ring_lists.find(policy.ring()); found != config.ring_lists.end()) {
        lists.push_back(&found->second);
    }
    if (const auto found = config.agent_lists.find(policy.agent_trust.agent_id);
        found != config.agent_lists.end()) {
        lists.push_back(&found->second);
    }
    return lists;
}

void check_action(const std::optional<std::string>& id, const Lists& lists, const std::string& file) {
    const auto matches = [&](const std::string& pattern) { return id && matches_action(pattern, *id); };
    if (std::ranges::any_of(lists.denied_actions, matches)) {
        throw Refusal(Reason::action_denied, "--action {} is refused: {}.deny_actions has it ({})",
                      id.value_or(""), lists.key, file);
    }
    if (lists.allowed_actions && std::ranges::none_of(*lists.allowed_actions, matches)) {
        throw Refusal(Reason::action_denied, "{} is refused: {}.allow_actions has only [{}] ({})",
                      id ? "--action " + *id : "a run without --action", lists.key,
                      join(*lists.allowed_actions, ", "), file);
    }
}

std::string approval_rule_for(const Action& action, const ApprovalRules& rules) {
    if (action.approval) {
        return fmt::format("the action {} is marked for approval", action.id);
    }
    if (rules.irreversible && !action.reversible) {
        return fmt::format("the action {} is not reversible", action.id);
    }
    const bool is_heavy = rules.from_risk_weight && action.risk_weight >= *rules.from_risk_weight;
    return is_heavy
               ? fmt::format("the action {} has a risk weight of {}", action.id, text_of(action.risk_weight))
               : "";
}

/// The job's own program, and each command that its shell string plainly holds.
std::vector<Strings> commands_in(const Job& job) {
    if (job.language) {
        return {{programs_for(*job.language).front()}};
    }
    std::vector<Strings> commands = {job.shell_string ? Strings{"bash"} : job.arguments};
    for (const std::string& command : plain_shell_commands(job.shell_string.value_or(""))) {
        commands.push_back(split(command));
    }
    return commands;
}

void impose(Policy& policy, const CommandRule& rule) {
    for (const CommandRule& allowed : policy.request.allowed_commands) {
        if (allowed.name == rule.name && allowed.arguments == rule.arguments) {
            throw Refusal(Reason::config_forbids, "--allow-command {} is refused: {} has it ({})",
                          command_line({text_of(rule)}), rule.key, rule.origin);
        }
    }
    // In place of a profile's rule, whose hint would no longer help.
    CommandRules& rules = policy.agent_trust.profile.denied_commands;
    std::erase_if(rules, [&](const CommandRule& other) { return text_of(other) == text_of(rule); });
    add_rule(rules, rule);
}

void narrow_to(Policy& policy, const Strings& allowed, const std::string& key) {
    Strings asked = policy.request.only_commands.value_or(Strings());
    std::ranges::transform(policy.request.allowed_commands, std::back_inserter(asked), &CommandRule::name);
    for (const std::string& name : asked) {
        if (!contains(allowed, name)) {
            throw Refusal(Reason::config_forbids, "no option can allow {}: it is not in {}", name, key);
        }
    }
    Profile& profile = policy.agent_trust.profile;
    Strings names = profile.only_commands.value_or(allowed);
    std::erase_if(names, [&](const std::string& name) { return !contains(allowed, name); });
    profile.only_commands = names;
    profile.only_paths.clear();
    profile.only_fixed_by += (profile.only_fixed_by.empty() ? "" : " and ") + key;
}

} // namespace

void apply_action(Policy& policy, const Config& config) {
    if (const std::optional<std::string>& id = policy.request.action) {
        const Action& action = policy.action.emplace(find_action(*id, config.actions));
        if (action.ring < number_of(policy.ring())) {
            const std::string message = fmt::format(
                "--action {} is refused: it needs ring {} ({}), {}", *id, action.ring, action.origin,
                action.ring == 0 ? "which no run is given"
                                 : fmt::format("and this run has ring {}", number_of(policy.ring())));
            if (policy.request.operator_chose_action) {
                throw RingBreach(action.ring, "{}", message);
            }
            throw JobBreach(action.ring, "{}", message);
        }
        policy.approval_rule = approval_rule_for(action, config.approvals);
    }
    for (const Lists* lists : lists_for(policy, config)) {
        check_action(policy.request.action, *lists, config.file);
    }
}

void apply_command_lists(Policy& policy, const Config& config) {
    const std::vector<Strings> shown =
        policy.request.live_name ? std::vector<Strings>() : commands_in(policy.request.job);
    // Only what is written in the request can be shown to a person. Started by anything else, it is denied.
    for (const CommandRule& rule : config.approvals.commands) {
        const bool is_the_command = std::ranges::any_of(shown, [&](const Strings& words) {
            return judge_command({rule}, {name_of(words.front())}, words).has_value();
        });
        if (is_the_command) {
            policy.approval_rule = fmt::format("{}: {}", rule.key, text_of(rule));
        } else {
            impose(policy, rule);
        }
    }
    for (const Lists* lists : lists_for(policy, config)) {
        for (const CommandRule& rule : lists->denied_commands) {
            impose(policy, rule);
        }
        if (lists->allowed_commands) {
            narrow_to(policy, *lists->allowed_commands, lists->key + ".allow_commands");
        }
    }
}

} // namespace agtsbx
