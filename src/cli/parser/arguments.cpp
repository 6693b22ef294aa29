// The only file that includes CLI11, whose header is slow to compile and makes objects at start-up.

#include "base/names.h"
#include "cli/parser/options.h"

#include <CLI/CLI.hpp>

namespace agtsbx {
namespace {

struct GivenOption {
    const Option* option = nullptr; ///< Null if there is no such option.
    std::string value = {};
};

/// Runs CLI11's parser one option at a time. App::parse() would stop at the first mistake, and would not say
/// where an unknown option stood among the others.
class OptionReader : CLI::App {
public:
    explicit OptionReader(const Strings& arguments) : unread_{"--"}, count_(arguments.size()) {
        set_help_flag();
        // CLI11 reads from the back. An option that lacks its value gets the "--" above, which is refused.
        // A NUL, which no argument can hold, keeps it from taking the word after "--name=" as the value,
        // and keeps version 2.5 from turning "[[aa]]" into "[a]".
        std::transform(arguments.rbegin(), arguments.rend(), std::back_inserter(unread_), [](Text word) {
            return word.ends_with('=') || word.ends_with(']') ? word + '\0' : word;
        });
    }

    void declare(const Option& option) {
        const auto keep = [this, &option](const CLI::results_t& values) {
            const std::string& value = values.front();
            given_ = {&option, option.placeholder.empty() ? "" : value.substr(0, value.find('\0'))};
            return true;
        };
        add_option(join(spellings_of(option), ","), CLI::callback_t(keep))
            ->expected(option.placeholder.empty() ? 0 : 1)
            ->trigger_on_parse();
    }

    /// The index of the argument that is next, or of which some letters are left.
    [[nodiscard]] std::size_t position() const { return std::min(count_ + 1 - unread_.size(), count_); }

    void skip() { unread_.pop_back(); }

    [[nodiscard]] GivenOption read_option() {
        bool only_operands = false;
        _parse_single(unread_, only_operands);
        return std::exchange(given_, {});
    }

    /// CLI11 would drop the letters after an unknown one, and read the rest of -q-json as --json.
    [[nodiscard]] GivenOption read_letter() {
        const std::string letters = unread_.back();
        GivenOption given;
        if (letters.starts_with("--")) {
            skip();
        } else {
            given = read_option();
        }
        if (given.option == nullptr && letters.size() > 2) {
            unread_.push_back("-" + letters.substr(2));
        }
        return given;
    }

private:
    Strings unread_;
    std::size_t count_;
    GivenOption given_;
};

/// CLI11 compares each option that it is given with all the others, so it gets only those that may be needed.
bool may_be_among(const std::vector<std::string_view>& dashed_words, const Option& option) {
    return std::ranges::any_of(dashed_words, [&](std::string_view word) {
        return word.starts_with("--") ? word.substr(2).starts_with(option.name)
                                      : contains(word, option.letter);
    });
}

bool looks_like_option(std::string_view word) {
    return word.size() > 1 && word.starts_with('-') && word != "--";
}

/// An abbreviation is refused too: one that works today would break a script when an option is added.
[[noreturn]] void refuse_unknown(OptionReader& reader, const std::vector<OptionGroup>& groups, Text word) {
    const std::string written = word.starts_with("--") ? word.substr(0, word.find('=')) : word;
    Strings names;
    std::vector<const Option*> longer;
    for (const OptionGroup& group : groups) {
        for (const Option& option : group.options) {
            if (!option.name.empty() && names.emplace_back("--" + option.name).starts_with(written)) {
                longer.push_back(&option);
            }
        }
    }
    if (longer.size() == 1 && !longer.front()->placeholder.empty() && written == word) {
        reader.skip(); // Its value is no operand, and must not hide a --json that follows.
    }
    throw InputError("unknown option {}; did you mean {}?", quote(written),
                     longer.empty() ? nearest(written, names) : "--" + longer.front()->name);
}

void take_option(OptionReader& reader, const std::vector<OptionGroup>& groups, Text word) {
    const bool is_long = word.starts_with("--");
    const GivenOption given = is_long ? reader.read_option() : reader.read_letter();
    if (given.option == nullptr) {
        refuse_unknown(reader, groups, word);
    }
    const Option& option = *given.option;
    const std::string name = spellings_of(option).back();
    if (option.placeholder.empty()) {
        if (is_long && word != name) {
            throw InputError("{} takes no value", name);
        }
    } else if (given.value == "--" || (given.value.empty() && !option.hints.may_be_empty)) {
        throw InputError("{} needs a value: {}", name, option.placeholder);
    }
    at_place(name, [&] { option.take(given.value); });
}

} // namespace

ParsedArguments parse_arguments(const Strings& arguments, const std::vector<OptionGroup>& groups,
                                bool stop_at_operand) {
    std::vector<std::string_view> dashed_words;
    std::ranges::copy_if(arguments, std::back_inserter(dashed_words), looks_like_option);
    OptionReader reader(arguments);
    for (const OptionGroup& group : groups) {
        for (const Option& option : group.options) {
            if (may_be_among(dashed_words, option)) {
                reader.declare(option);
            }
        }
    }

    ParsedArguments parsed;
    while (reader.position() < arguments.size()) {
        const auto word = arguments.begin() + static_cast<std::ptrdiff_t>(reader.position());
        if (looks_like_option(*word)) {
            try {
                take_option(reader, groups, *word);
            } catch (const Error& error) {
                parsed.complaint = parsed.complaint.value_or(error);
            }
        } else if (*word == "--") {
            parsed.after_dashes.assign(word + 1, arguments.end());
            break;
        } else if (stop_at_operand) {
            parsed.operands.assign(word, arguments.end());
            break;
        } else {
            parsed.operands.push_back(*word);
            reader.skip();
        }
    }
    return parsed;
}

} // namespace agtsbx
