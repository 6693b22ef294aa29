#include "cli/parser/subcommand.h"

namespace agtsbx {

SubcommandArguments parse_subcommand(const Strings& arguments, std::string_view usage,
                                     std::vector<Option> own_options) {
    SubcommandArguments result;
    own_options.push_back({"json", 0, "", "prints JSON", turn_on(result.json)});
    own_options.push_back({"help", 'h', "", "prints this text", turn_on(result.help)});
    const std::vector<OptionGroup> options = {{"Options", std::move(own_options)}};
    const ParsedArguments parsed = parse_arguments(arguments, options, false);
    if (parsed.complaint) {
        throw Error(*parsed.complaint);
    }
    if (result.help) {
        print(std::string(usage) + describe_options(options));
    }
    result.operands = parsed.operands;
    append(result.operands, parsed.after_dashes);
    return result;
}

} // namespace agtsbx
