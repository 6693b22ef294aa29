#pragma once

// Which programs may start, decided from names and arguments alone.

#include "model/denial.h"

namespace agtsbx {

/// A denied program, or a denied use of one: "curl", "git push", "rm -rf".
struct CommandRule {
    std::string name;
    Strings arguments;
    std::string key; ///< The profile key or option that asked for it.
    std::string origin;
    std::optional<std::string> hint = {}; ///< Set if --allow-command does not lift it.
    Rule::Kind kind = Rule::Kind::denied_command;
};

using CommandRules = std::vector<CommandRule>;

/// A program's name; of a path, its last part.
[[nodiscard]] std::string parse_command_name(std::string_view text);
[[nodiscard]] CommandRule parse_command_rule(std::string_view text, std::string_view key,
                                             std::string_view origin);
[[nodiscard]] std::string text_of(const CommandRule& rule);

void add_rule(CommandRules& rules, CommandRule rule);
/// A bare name lifts every rule for that program; a name with arguments lifts just that rule.
void lift_rule(CommandRules& rules, const CommandRule& allowed);

/// The rule that denies the program whatever its arguments, if there is one.
[[nodiscard]] const CommandRule* rule_for_name(const CommandRules& rules, std::string_view name);
[[nodiscard]] Denial denial_by(const CommandRule& rule, Strings argv);

/// Judges one attempt to start a program. `names` are all that it goes by: the path's last part, and
/// the last part of the file that the path leads to.
[[nodiscard]] std::optional<Denial> judge_command(const CommandRules& rules, const Strings& names,
                                                  const Strings& argv);

/// `fixed_by` is the configuration key that holds the list, if one does.
[[nodiscard]] Denial denial_by_only(const std::string& name, Strings argv, const std::string& fixed_by);
[[nodiscard]] Denial denial_by_ring(const std::string& name, Strings argv, const std::string& cure);

/// True for a loader or a multi-call binary, which runs whichever program its arguments name.
[[nodiscard]] bool is_launcher(const std::string& name);
[[nodiscard]] const Strings& shell_names();

} // namespace agtsbx
