#pragma once

// The ways to call a subcommand. Its --help, its usage error and its completion are all made from these.

#include "cli/parser/hints.h"

namespace agtsbx {

/// One part of a way to call a subcommand.
struct Term {
    enum class Kind { operand, optional_operand, options, command, command_after_dashes };

    Kind kind;
    std::string shown;     ///< As the help writes it.
    ValueHints hints = {}; ///< A verb is an operand with choices.

    /// One word, or several alternatives separated by spaces.
    [[nodiscard]] static Term verb(std::string_view words);
    [[nodiscard]] static Term operand(std::string name, ValueHints value = {});
    [[nodiscard]] static Term optional(const std::string& name, ValueHints value = {});
    /// Reminds the reader of options, which can stand anywhere and are declared apart.
    [[nodiscard]] static Term options(std::string text);
    [[nodiscard]] static Term command(std::string text);
    [[nodiscard]] static Term command_after_dashes(const std::string& text);
};

/// One way to call a subcommand.
struct UsageForm {
    std::vector<Term> terms;
    std::string_view purpose = {};

    /// The term for the operand at that position. Null if there is none, or only a command after "--".
    [[nodiscard]] const Term* operand_at(std::size_t position) const;
    [[nodiscard]] bool has_command_after_dashes() const;
    /// Whether each of the operands is the form's verb, where the form has one.
    [[nodiscard]] bool can_start_with(const Strings& operands) const;
    /// Whether, besides that, none is missing and none is left over.
    [[nodiscard]] bool accepts(const Strings& operands) const;
};

struct CommandUsage {
    std::vector<UsageForm> forms;
    std::string_view notes = {};
    bool starts_beside_title = false; ///< The first form is on the line of "Usage:".
    std::size_t purpose_gap = 2; ///< The spaces between the longest form with a purpose and that purpose.
    Strings shown_names = {};    ///< In place of the subcommand's name, such as those of a pair.
};

/// Each form as a command line, such as "agtsbx stage diff NAME".
[[nodiscard]] Strings synopses(std::string_view name, const CommandUsage& usage);
[[nodiscard]] std::string describe_usage(std::string_view name, const CommandUsage& usage);

} // namespace agtsbx
