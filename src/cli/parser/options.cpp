#include "cli/parser/options.h"

#include "base/names.h"
#include "os/files.h"

#include <getopt.h>

namespace agtsbx {
namespace {

constexpr int first_long_code = 256;
constexpr int operand_code = 1;

/// The options as getopt_long wants them.
struct Table {
    std::vector<const Option*> options;
    std::vector<option> long_options;
    std::string letters;

    Table(const std::vector<OptionGroup>& groups, bool stop_at_operand)
        : letters(stop_at_operand ? "+:" : "-:") {
        for (const OptionGroup& group : groups) {
            for (const Option& each : group.options) {
                const bool has_value = !each.placeholder.empty();
                if (!each.name.empty()) {
                    long_options.push_back({each.name.c_str(), has_value ? required_argument : no_argument,
                                            nullptr, first_long_code + static_cast<int>(options.size())});
                }
                letters += each.letter == 0 ? "" : fmt::format("{}{}", each.letter, has_value ? ":" : "");
                options.push_back(&each);
            }
        }
        long_options.push_back({});
    }

    [[nodiscard]] const Option& option_for(int code) const {
        return code >= first_long_code
                   ? *options.at(static_cast<std::size_t>(code - first_long_code))
                   : **std::ranges::find(options, static_cast<char>(code), &Option::letter);
    }

    [[noreturn]] void refuse_unknown(const std::string& written) const {
        Strings names;
        for (const Option* each : options) {
            if (!each->name.empty()) {
                names.push_back("--" + each->name);
            }
        }
        const auto longer =
            std::ranges::find_if(names, [&](const std::string& name) { return name.starts_with(written); });
        if (longer != names.end() && *longer == written) {
            throw InputError("{} takes no value", written);
        }
        throw InputError("unknown option {}; did you mean {}?", quote(written),
                         longer != names.end() ? *longer : nearest(written, names));
    }
};

void take_option(const Table& table, int code, const std::string& word) {
    const bool is_long = word.starts_with("--");
    const std::string written = is_long ? word.substr(0, word.find('=')) : word;
    if (code == '?') {
        table.refuse_unknown(written);
    }
    const Option& option = table.option_for(code == ':' ? optopt : code);
    // An abbreviation that works today would break a script when an option is added.
    if (is_long && written != "--" + option.name) {
        table.refuse_unknown(written);
    }
    const std::string name = option.name.empty() ? fmt::format("-{}", option.letter) : "--" + option.name;
    const std::string value = code == ':' || optarg == nullptr ? "" : optarg;
    if (code == ':' || value == "--" ||
        (value.empty() && !option.placeholder.empty() && option.letter != 'c')) {
        throw InputError("{} needs a value: {}", name, option.placeholder);
    }
    at_place(name, [&] { option.take(value); });
}

Help* recorded_help = nullptr;

/// An option's parser lists its choices when it refuses a word, so there is no second list to keep.
Strings choices_of(const Option& option) {
    constexpr std::string_view lead = " is not one of ";
    try {
        if (!option.placeholder.empty()) {
            option.take("?");
        }
    } catch (const Error& error) {
        const std::string_view message = error.what();
        if (const std::size_t at = message.find(lead); at != std::string_view::npos) {
            return split(message.substr(at + lead.size()), ", ");
        }
    }
    return {};
}

} // namespace

ParsedArguments parse_arguments(const Strings& arguments, const std::vector<OptionGroup>& groups,
                                bool stop_at_operand) {
    const Table table(groups, stop_at_operand);
    Strings words = {"agtsbx"};
    append(words, arguments);
    std::vector<char*> argv = pointers_to(words);

    ParsedArguments parsed;
    optind = 0;
    std::size_t current = 1;
    int code = 0;
    while ((code = getopt_long(static_cast<int>(words.size()), argv.data(), table.letters.c_str(),
                               table.long_options.data(), nullptr)) != -1) {
        try {
            if (code == operand_code) {
                parsed.operands.emplace_back(optarg);
            } else {
                take_option(table, code, words.at(current));
            }
        } catch (const Error& error) {
            parsed.complaint = parsed.complaint.value_or(error);
        }
        current = static_cast<std::size_t>(optind);
    }
    const bool saw_dashes = current < words.size() && words[current] == "--";
    Strings& rest = saw_dashes ? parsed.after_dashes : parsed.operands;
    rest.insert(rest.end(), words.begin() + optind, words.end());
    return parsed;
}

std::string describe_options(const std::vector<OptionGroup>& groups) {
    std::string text;
    for (const OptionGroup& group : groups) {
        text += "\n" + group.title + ":\n";
        for (const Option& option : group.options) {
            Strings spellings;
            if (option.letter != 0) {
                spellings.push_back(fmt::format("-{}", option.letter));
            }
            if (!option.name.empty()) {
                spellings.push_back("--" + option.name);
            }
            if (recorded_help != nullptr) {
                recorded_help->options.push_back(
                    {spellings, option.placeholder, option.help, choices_of(option)});
            }
            text +=
                fmt::format("  {:<28} {}\n", join(spellings, ", ") + " " + option.placeholder, option.help);
        }
    }
    return text;
}

void print(std::string_view text) {
    if (recorded_help != nullptr) {
        recorded_help->text += text;
        return;
    }
    check(write_all(STDOUT_FILENO, text) ? 0 : -1, "write to standard output");
}

Help record_help(const std::function<void()>& show_help) {
    Help help;
    recorded_help = &help;
    try {
        show_help();
    } catch (...) {
        recorded_help = nullptr;
        throw;
    }
    recorded_help = nullptr;
    return help;
}

} // namespace agtsbx
