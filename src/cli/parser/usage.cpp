#include "cli/parser/usage.h"

#include "base/format.h"

namespace agtsbx {

Term Term::verb(std::string_view words) {
    return operand(join(split(words), "|"), value_is::one_of(words));
}

Term Term::operand(std::string name, ValueHints value) {
    return {Kind::operand, std::move(name), std::move(value)};
}

Term Term::optional(const std::string& name, ValueHints value) {
    return {Kind::optional_operand, "[" + name + "]", std::move(value)};
}

Term Term::options(std::string text) {
    return {Kind::options, std::move(text)};
}

Term Term::command(std::string text) {
    return {Kind::command, std::move(text)};
}

Term Term::command_after_dashes(const std::string& text) {
    return {Kind::command_after_dashes, "-- " + text};
}

const Term* UsageForm::operand_at(std::size_t position) const {
    for (const Term& term : terms) {
        if (term.kind != Term::Kind::options && term.kind != Term::Kind::command_after_dashes &&
            position-- == 0) {
            return &term;
        }
    }
    return nullptr;
}

bool UsageForm::has_command_after_dashes() const {
    return !terms.empty() && terms.back().kind == Term::Kind::command_after_dashes;
}

bool UsageForm::can_start_with(const Strings& operands) const {
    for (std::size_t at = 0; at < operands.size() && operand_at(at) != nullptr; ++at) {
        if (const Strings& verbs = operand_at(at)->hints.choices;
            !verbs.empty() && !contains(verbs, operands[at])) {
            return false;
        }
    }
    return true;
}

bool UsageForm::accepts(const Strings& operands) const {
    const Term* next = operand_at(operands.size());
    return can_start_with(operands) && (operands.empty() || operand_at(operands.size() - 1) != nullptr) &&
           (next == nullptr || next->kind == Term::Kind::optional_operand);
}

Strings synopses(std::string_view name, const CommandUsage& usage) {
    Strings lines;
    for (const std::string& shown_name :
         usage.shown_names.empty() ? Strings{std::string(name)} : usage.shown_names) {
        for (const UsageForm& form : usage.forms) {
            std::string& line = lines.emplace_back("agtsbx " + shown_name);
            for (const Term& term : form.terms) {
                line += " " + term.shown;
            }
        }
    }
    return lines;
}

std::string describe_usage(std::string_view name, const CommandUsage& usage) {
    Strings lines = synopses(name, usage);
    const auto purpose_of = [&](std::size_t line) { return usage.forms[line % usage.forms.size()].purpose; };
    std::size_t column = 0;
    for (std::size_t at = 0; at < lines.size(); ++at) {
        column = std::max(column, purpose_of(at).empty() ? 0 : lines[at].size() + usage.purpose_gap);
    }
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (!purpose_of(at).empty()) {
            lines[at].resize(column, ' ');
            lines[at] += purpose_of(at);
        }
    }
    const std::string text = usage.starts_beside_title ? fmt::format("Usage: {}\n", join(lines, "\n       "))
                                                       : fmt::format("Usage:\n  {}\n", join(lines, "\n  "));
    return usage.notes.empty() ? text : fmt::format("{}\n{}", text, usage.notes);
}

} // namespace agtsbx
