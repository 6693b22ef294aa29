#pragma once

#include "cli/parser/options.h"

namespace agtsbx {

struct SubcommandArguments {
    Strings operands;
    bool json = false;
    bool help = false; ///< The help has been printed, and there is nothing more to do.
};

/// Parses the arguments of a subcommand that takes operands, --json, --help and options of its own.
[[nodiscard]] SubcommandArguments parse_subcommand(const Strings& arguments, std::string_view usage,
                                                   std::vector<Option> own_options = {});

} // namespace agtsbx
