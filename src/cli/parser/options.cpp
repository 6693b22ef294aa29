#include "cli/parser/options.h"

#include "os/files.h"

namespace agtsbx {

Strings spellings_of(const Option& option) {
    Strings spellings;
    if (option.letter != 0) {
        spellings.push_back({'-', option.letter});
    }
    if (!option.name.empty()) {
        spellings.push_back("--" + option.name);
    }
    return spellings;
}

std::string describe_options(const std::vector<OptionGroup>& groups) {
    std::string text;
    for (const OptionGroup& group : groups) {
        text += "\n" + group.title + ":\n";
        for (const Option& option : group.options) {
            text += fmt::format("  {:<28} {}\n", join(spellings_of(option), ", ") + " " + option.placeholder,
                                option.help);
        }
    }
    return text;
}

void print(std::string_view text) {
    check(write_all(STDOUT_FILENO, text) ? 0 : -1, "write to standard output");
}

} // namespace agtsbx
