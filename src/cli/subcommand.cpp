#include "cli/subcommand.h"

namespace agtsbx {

SubcommandArguments parse_subcommand(const Strings& arguments, std::string_view usage) {
    SubcommandArguments result;
    const std::vector<OptionGroup> options = {
        {"Options",
         {{"json", 0, "", "prints JSON", [&](const std::string& /*none*/) { result.json = true; }},
          {"help", 'h', "", "prints this text", [&](const std::string& /*none*/) { result.help = true; }}}},
    };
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
