#include "cli/parser/subcommand.h"

namespace agtsbx {

Option CliCommand::help_option() {
    return {"help", 'h', "", "prints this text", turn_on(wants_help_)};
}

void CliCommand::print_help(std::string_view name) {
    print(describe_usage(name, usage()) + describe_options(options()));
}

std::vector<OptionGroup> SimpleCommand::with_common_options(std::vector<Option> own) {
    own.push_back({"json", 0, "", "prints JSON", turn_on(wants_json_)});
    own.push_back(help_option());
    return {{"Options", std::move(own)}};
}

int SimpleCommand::run(std::string_view name, const Strings& arguments) {
    ParsedArguments parsed = parse_arguments(arguments, options(), false);
    if (parsed.complaint) {
        throw Error(*parsed.complaint);
    }
    if (wants_help()) {
        print_help(name);
        return 0;
    }
    append(parsed.operands, parsed.after_dashes);
    return act({name, std::move(parsed.operands), wants_json_});
}

} // namespace agtsbx
