#include "cli/parser/suggestions.h"

#include "cli/commands/commands.h"
#include "cli/parser/options.h"
#include "plan/host.h"

namespace agtsbx {
namespace {

using More = Suggestions::More;

/// One line of a usage text, without its options.
struct UsageForm {
    Strings operands; ///< Verbs are in lower case, and placeholders in upper case.
    bool ends_in_command = false;
    std::string purpose;
};

bool is_literal(std::string_view word) {
    return is_word(word, "-") && word == lowercase(word);
}

const Help::Entry* entry_spelled(const Help& help, std::string_view spelling) {
    const auto found = std::ranges::find_if(
        help.options, [&](const Help::Entry& entry) { return contains(entry.spellings, spelling); });
    return found == help.options.end() ? nullptr : &*found;
}

bool awaits_value(const Help& help, std::string_view word) {
    const Help::Entry* entry = entry_spelled(help, word);
    return entry != nullptr && !entry->placeholder.empty();
}

std::vector<UsageForm> usage_forms(const Help& help, const std::string& subcommand) {
    constexpr std::string_view title = "Usage:";
    const std::string lead = "agtsbx " + subcommand + " ";
    std::vector<UsageForm> found;
    for (const std::string& whole : split(help.text, "\n")) {
        const std::string_view line =
            trim(std::string_view(whole).substr(whole.starts_with(title) ? title.size() : 0));
        if (!line.starts_with(lead)) {
            continue;
        }
        const std::size_t gap = std::min(line.find("  "), line.size());
        UsageForm& form = found.emplace_back();
        form.purpose = trim(line.substr(gap));
        const Strings words = split(line.substr(0, gap), " []");
        for (std::size_t at = 2; at < words.size() && !form.ends_in_command; ++at) {
            if (words[at] == "--") {
                form.ends_in_command = true;
            } else if (words[at].starts_with('-')) {
                at += awaits_value(help, words[at]) ? 1 : 0;
            } else if (words[at] != "OPTIONS" && words[at] != "FILTERS") {
                form.operands.push_back(words[at]);
            }
        }
    }
    return found;
}

/// Whether each operand so far is the form's verb, where the form has one.
bool fits_form(const UsageForm& form, const Strings& operands) {
    for (std::size_t at = 0; at < std::min(operands.size(), form.operands.size()); ++at) {
        const Strings verbs = split(form.operands[at], "|");
        if (is_literal(verbs.front()) && !contains(verbs, operands[at])) {
            return false;
        }
    }
    return true;
}

void suggest_for_placeholder(Suggestions& next, const std::string& placeholder, const std::string& purpose) {
    for (const std::string& part : split(placeholder.substr(0, placeholder.find('[')), "|")) {
        if (is_literal(part)) {
            next.words.push_back({part, purpose});
        } else if (part == "FILE" || part == "PATH" || part == "GLOB" || part == "HOST:DEST") {
            next.more = More::files;
        } else if (part == "DIR") {
            next.more = More::folders;
        }
    }
    if (placeholder == "NAME|FILE") {
        for (const std::string& name : profile_names(inspect_host().profile_search)) {
            // These are files' names, and a shell would insert them unquoted.
            if (is_word(name, "._-")) {
                next.words.push_back({name, ""});
            }
        }
    }
}

Suggestions suggest_value(const Help::Entry& entry, const std::string& unfinished) {
    Suggestions next;
    const std::string earlier_items =
        entry.placeholder.ends_with(",...") ? unfinished.substr(0, unfinished.rfind(',') + 1) : "";
    // A placeholder that lists its words may allow fewer than the parser does.
    suggest_for_placeholder(next, entry.placeholder, "");
    if (next.words.empty()) {
        for (const std::string& choice : entry.choices) {
            next.words.push_back({earlier_items + choice, ""});
        }
    }
    return next;
}

std::vector<UsageForm> run_forms() {
    return {{{}, true, ""}};
}

/// The words of one subcommand, taken in one at a time.
class TypedLine {
public:
    explicit TypedLine(const std::string& subcommand)
        : is_run_(find_subcommand(subcommand) == nullptr),
          help_(record_help([&] { (is_run_ ? run_command : find_subcommand(subcommand))({"--help"}); })),
          forms_(is_run_ ? run_forms() : usage_forms(help_, subcommand)) {}

    void take(const std::string& word) {
        if (awaiting_ != nullptr) {
            awaiting_ = nullptr;
        } else if (past_dashes_ || !word.starts_with('-') || word == "-") {
            operands_.push_back(word);
            std::erase_if(forms_, [&](const UsageForm& form) { return !fits_form(form, operands_); });
        } else {
            past_dashes_ = word == "--";
            has_program_ = has_program_ || word == "-c" || word == "--code" || word.starts_with("--code=");
            awaiting_ = awaits_value(help_, word) ? entry_spelled(help_, word) : nullptr;
        }
    }

    [[nodiscard]] bool command_is_next() const {
        return awaiting_ == nullptr && !has_program_ &&
               std::ranges::any_of(forms_, [&](const UsageForm& form) {
                   return operands_.size() < form.operands.size()
                              ? form.operands[operands_.size()] == "COMMAND"
                              : form.ends_in_command && past_dashes_;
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
            const Help::Entry* entry = entry_spelled(help_, unfinished.substr(0, equals));
            unfinished.erase(0, equals + 1);
            return entry == nullptr ? Suggestions() : suggest_value(*entry, unfinished);
        }
        Suggestions next;
        for (const Help::Entry& entry : help_.options) {
            for (const std::string& spelling : entry.spellings) {
                next.words.push_back({spelling, entry.purpose});
            }
        }
        return next;
    }

private:
    [[nodiscard]] Suggestions for_operand() const {
        Suggestions next;
        for (const UsageForm& form : forms_) {
            if (operands_.size() < form.operands.size()) {
                suggest_for_placeholder(next, form.operands[operands_.size()], form.purpose);
            } else if (form.ends_in_command && past_dashes_) {
                next.more = More::files;
            } else if (form.ends_in_command) {
                next.words.push_back({"--", "the command follows"});
            }
        }
        return next;
    }

    bool is_run_;
    Help help_;
    std::vector<UsageForm> forms_; ///< Those that still fit.
    Strings operands_;
    const Help::Entry* awaiting_ = nullptr;
    bool past_dashes_ = false;
    bool has_program_ = false; ///< Then what follows the dashes is its arguments.
};

void suggest_first_words(Suggestions& next) {
    next.words.push_back({"run", "runs a command in a sandbox"});
    for (const Subcommand& subcommand : all_subcommands()) {
        next.words.push_back({std::string(subcommand.name), std::string(subcommand.purpose)});
    }
}

} // namespace

Suggestions suggest(const Strings& typed) {
    const bool is_named = typed.size() > 1 && (typed[0] == "run" || find_subcommand(typed[0]) != nullptr);
    TypedLine line(is_named ? typed[0] : "run");
    for (std::size_t at = is_named ? 1 : 0; at < typed.size(); ++at) {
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
