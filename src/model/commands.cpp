#include "model/commands.h"

#include "base/paths.h"

#include <span>

namespace agtsbx {
namespace {

using Words = std::span<const std::string>;

bool is_option(const std::string& word) {
    return word.size() > 1 && word.front() == '-';
}

/// Whether the wanted words are the first operands. Nobody here knows which options take a value, so
/// the word after an option may be either: `git -C dir push` matches "push", `git commit -m push` not.
bool operands_begin_with(Words given, const Strings& wanted) {
    std::vector<bool> matched(wanted.size() + 1); // matched[n]: in some reading, n words have matched.
    matched[0] = true;
    bool may_be_value = false;
    for (const std::string& word : given) {
        if (matched.back()) {
            break;
        }
        if (is_option(word)) {
            may_be_value = !contains(word, '=') && word != "--";
            continue;
        }
        // In `cargo +nightly` such a word is an option, and in `chmod +x` an operand.
        const bool may_be_skipped = may_be_value || word.starts_with('+');
        for (std::size_t count = wanted.size(); count > 0; --count) {
            matched[count] =
                (matched[count - 1] && word == wanted[count - 1]) || (may_be_skipped && matched[count]);
        }
        matched[0] = may_be_skipped && matched[0];
        may_be_value = false;
    }
    return matched.back();
}

/// "--force" matches "--force=yes", and "-rf" matches "-fr" and "-r -f".
bool has_option(Words given, const std::string& wanted) {
    std::string letters;
    for (const std::string& word : given) {
        if (word == wanted || word.starts_with(wanted + "=")) {
            return true;
        }
        if (is_option(word) && is_word(word.substr(1), "")) {
            letters += word.substr(1);
        }
    }
    return is_word(wanted.substr(1), "") &&
           std::ranges::all_of(wanted.substr(1), [&](char letter) { return contains(letters, letter); });
}

bool arguments_match(Words wanted, Words given) {
    Strings operands;
    for (const std::string& word : wanted) {
        if (!is_option(word)) {
            operands.push_back(word);
        } else if (!has_option(given, word)) {
            return false;
        }
    }
    return operands_begin_with(given, operands);
}

bool matches(const CommandRule& rule, const std::string& name, Words given) {
    if (name == rule.name) {
        return arguments_match(rule.arguments, given);
    }
    // Git and programs like it also install each subcommand as "git-push".
    return !rule.arguments.empty() && name == rule.name + "-" + rule.arguments.front() &&
           arguments_match(Words(rule.arguments).subspan(1), given);
}

const CommandRule* find_rule(const CommandRules& rules, const Strings& names, Words given,
                             int launchers_left) {
    for (const CommandRule& rule : rules) {
        if (std::ranges::any_of(names, [&](const std::string& name) { return matches(rule, name, given); })) {
            return &rule;
        }
    }
    if (launchers_left == 0 || !std::ranges::any_of(names, is_launcher)) {
        return nullptr;
    }
    constexpr std::size_t most_launcher_arguments = 16;
    for (std::size_t at = 0; at < std::min(given.size(), most_launcher_arguments); ++at) {
        if (is_option(given[at])) {
            continue;
        }
        const CommandRule* rule =
            find_rule(rules, {name_of(given[at])}, given.subspan(at + 1), launchers_left - 1);
        if (rule != nullptr || at == 0 || !is_option(given[at - 1])) {
            return rule;
        }
    }
    return nullptr;
}

} // namespace

std::string parse_command_name(std::string_view text) {
    std::string name = name_of(text);
    constexpr std::size_t longest = 255;
    const bool plain = name.find_first_of(" ,;*?\"'") == std::string::npos && escape(name) == name;
    if (name.empty() || name == "." || name == ".." || name.size() > longest || !plain || is_option(name)) {
        throw InputError("{} is not a program's name; give one name, without wildcards or commas",
                         quote(text));
    }
    return name;
}

CommandRule parse_command_rule(std::string_view text, std::string_view key, std::string_view origin) {
    const Strings words = split(text);
    CommandRule rule{
        parse_command_name(words.empty() ? "" : words.front()), {}, std::string(key), std::string(origin)};
    rule.arguments.assign(words.begin() + 1, words.end());
    if (std::ranges::any_of(rule.arguments, [](const std::string& word) {
            return word == "-" || word.ends_with('*') || word.starts_with('"') || word.starts_with('\'');
        })) {
        throw InputError(
            "{} is not one rule: give a name and its leading arguments, without wildcards or quotes, and "
            "indent a list's items alike",
            quote(text));
    }
    return rule;
}

std::string text_of(const CommandRule& rule) {
    return rule.arguments.empty() ? rule.name : rule.name + " " + join(rule.arguments, " ");
}

void add_rule(CommandRules& rules, CommandRule rule) {
    constexpr std::size_t most_rules = 2000;
    const auto same = [&](const CommandRule& other) {
        return other.name == rule.name && other.arguments == rule.arguments;
    };
    if (std::ranges::any_of(rules, same)) {
        return;
    }
    if (rules.size() == most_rules) {
        throw InputError("too many denied commands: the limit is {}", most_rules);
    }
    rules.push_back(std::move(rule));
}

void lift_rule(CommandRules& rules, const CommandRule& allowed) {
    std::erase_if(rules, [&](const CommandRule& rule) {
        return rule.name == allowed.name &&
               (allowed.arguments.empty() || rule.arguments == allowed.arguments);
    });
    if (const CommandRule* whole = rule_for_name(rules, allowed.name)) {
        throw InputError("{} cannot be allowed alone, because all of {} is denied ({})",
                         quote(text_of(allowed)), whole->name, whole->origin);
    }
}

const CommandRule* rule_for_name(const CommandRules& rules, std::string_view name) {
    const auto found = std::ranges::find_if(
        rules, [&](const CommandRule& rule) { return rule.name == name && rule.arguments.empty(); });
    return found == rules.end() ? nullptr : &*found;
}

Denial denial_by(const CommandRule& rule, Strings argv) {
    return {DenialKind::command,
            rule.name,
            std::move(argv),
            {rule.key, text_of(rule), rule.kind},
            rule.hint.value_or("--allow-command " + command_line({text_of(rule)}))};
}

std::optional<Denial> judge_command(const CommandRules& rules, const Strings& names, const Strings& argv) {
    Strings all_names = names;
    Words given;
    if (!argv.empty()) {
        add_once(all_names, name_of(argv.front())); // A multi-call binary becomes what this names.
        given = Words(argv).subspan(1);
    }
    constexpr int most_launchers = 2;
    const CommandRule* rule = find_rule(rules, all_names, given, most_launchers);
    return rule != nullptr ? std::optional(denial_by(*rule, argv)) : std::nullopt;
}

Denial denial_by_only(const std::string& name, Strings argv, const std::string& fixed_by) {
    if (!fixed_by.empty()) {
        return {DenialKind::command, name, std::move(argv), {fixed_by, "not in the list"}, ""};
    }
    return {DenialKind::command,
            name,
            std::move(argv),
            {"commands.only", "not in the list"},
            "--allow-command " + command_line({name})};
}

Denial denial_by_ring(const std::string& name, Strings argv, const std::string& cure) {
    return {DenialKind::subprocess, name, std::move(argv), "ring 3 starts no other program", cure};
}

bool is_launcher(const std::string& name) {
    return name == "busybox" || name == "toybox" || name == "coreutils" || name == "ld.so" ||
           name.starts_with("ld-linux") || name.starts_with("ld-musl");
}

const Strings& shell_names() {
    static const Strings names = {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh"};
    return names;
}

} // namespace agtsbx
