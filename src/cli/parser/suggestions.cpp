#include "cli/parser/suggestions.h"

#include "cli/commands/commands.h"
#include "cli/parser/options.h"
#include "plan/host.h"

namespace agtsbx {
namespace {

using More = Suggestions::More;

void add_suggestions(Suggestions& next, const ValueHints& hints, std::string_view purpose,
                     const std::string& earlier_items) {
    for (const std::string& choice : hints.choices) {
        next.words.push_back({earlier_items + choice, std::string(purpose)});
    }
    if (hints.names != ValueHints::Names::nothing) {
        next.more = hints.names == ValueHints::Names::folder ? More::folders : More::files;
    }
    if (hints.names == ValueHints::Names::profile) {
        for (const std::string& name : profile_names(inspect_host().profile_search)) {
            // These are files' names, and a shell would insert them unquoted.
            if (is_word(name, "._-")) {
                next.words.push_back({name, ""});
            }
        }
    }
}

Suggestions suggest_value(const Option& option, const std::string& unfinished) {
    Suggestions next;
    add_suggestions(next, option.hints, "",
                    option.hints.is_list ? unfinished.substr(0, unfinished.rfind(',') + 1) : "");
    return next;
}

/// The words of one subcommand, taken in one at a time.
class TypedLine {
public:
    explicit TypedLine(const Subcommand& subcommand)
        : command_(subcommand.make()), forms_(command_->usage().forms) {
        for (const OptionGroup& group : command_->options()) {
            append(options_, group.options);
        }
    }

    void take(const std::string& word) {
        if (awaiting_ != nullptr) {
            awaiting_ = nullptr;
        } else if (past_dashes_ || !word.starts_with('-') || word == "-") {
            operands_.push_back(word);
            std::erase_if(forms_, [&](const UsageForm& form) { return !form.can_start_with(operands_); });
        } else {
            past_dashes_ = word == "--";
            has_program_ = has_program_ || word == "-c" || word == "--code" || word.starts_with("--code=");
            const Option* option = option_spelled(word);
            awaiting_ = option != nullptr && !option->placeholder.empty() ? option : nullptr;
        }
    }

    [[nodiscard]] bool command_is_next() const {
        return awaiting_ == nullptr && !has_program_ &&
               std::ranges::any_of(forms_, [&](const UsageForm& form) {
                   const Term* term = form.operand_at(operands_.size());
                   return term != nullptr ? term->kind == Term::Kind::command
                                          : form.has_command_after_dashes() && past_dashes_;
               });
    }

    /// `unfinished` loses its "--OPTION=".
    [[nodiscard]] Suggestions suggestions(std::string& unfinished) const {
        if (awaiting_ != nullptr) {
            return suggest_value(*awaiting_, unfinished);
        }
        if (past_dashes_ || !unfinished.starts_with('-')) {
            return for_operand();
        }
        if (const std::size_t equals = unfinished.find('='); equals != std::string::npos) {
            const Option* option = option_spelled(unfinished.substr(0, equals));
            unfinished.erase(0, equals + 1);
            return option == nullptr ? Suggestions() : suggest_value(*option, unfinished);
        }
        Suggestions next;
        for (const Option& option : options_) {
            for (const std::string& spelling : spellings_of(option)) {
                next.words.push_back({spelling, option.help});
            }
        }
        return next;
    }

private:
    [[nodiscard]] const Option* option_spelled(std::string_view spelling) const {
        const auto found = std::ranges::find_if(
            options_, [&](const Option& option) { return contains(spellings_of(option), spelling); });
        return found == options_.end() ? nullptr : &*found;
    }

    [[nodiscard]] Suggestions for_operand() const {
        Suggestions next;
        for (const UsageForm& form : forms_) {
            if (const Term* term = form.operand_at(operands_.size())) {
                add_suggestions(next, term->hints, form.purpose, "");
            } else if (form.has_command_after_dashes() && past_dashes_) {
                next.more = More::files;
            } else if (form.has_command_after_dashes()) {
                next.words.push_back({"--", "the command follows"});
            }
        }
        return next;
    }

    std::unique_ptr<CliCommand> command_; ///< The options are bound to it.
    std::vector<Option> options_;
    std::vector<UsageForm> forms_; ///< Those that still fit.
    Strings operands_;
    const Option* awaiting_ = nullptr;
    bool past_dashes_ = false;
    bool has_program_ = false; ///< Then what follows the dashes is its arguments.
};

void suggest_first_words(Suggestions& next) {
    next.words.push_back({std::string(run_subcommand.name), std::string(run_subcommand.summary)});
    for (const Subcommand* subcommand : all_subcommands()) {
        next.words.push_back({std::string(subcommand->name), std::string(subcommand->summary)});
    }
}

} // namespace

Suggestions suggest(const Strings& typed) {
    const Subcommand* named = typed.size() > 1 ? find_subcommand(typed[0]) : nullptr;
    TypedLine line(named != nullptr ? *named : run_subcommand);
    for (std::size_t at = named != nullptr ? 1 : 0; at < typed.size(); ++at) {
        if (line.command_is_next()) {
            return {{}, More::command, at + 1};
        }
        if (at + 1 < typed.size()) {
            line.take(typed[at]);
        }
    }
    std::string unfinished = typed.empty() ? "" : typed.back();
    const bool is_first = typed.size() <= 1 && !contains(unfinished, '=');
    Suggestions next = line.suggestions(unfinished);
    if (is_first && unfinished.starts_with('-')) {
        next.words.push_back({"--version", "prints the version"});
    } else if (is_first) {
        suggest_first_words(next);
    }
    std::erase_if(next.words,
                  [&](const Suggestions::Word& word) { return !word.text.starts_with(unfinished); });
    return next;
}

} // namespace agtsbx
