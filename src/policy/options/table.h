#pragma once

#include "policy/options/option_row.h"

namespace agtsbx {

/// Every option that says what a command may do, in the order of --help.
[[nodiscard]] const std::vector<OptionRow>& option_table();

} // namespace agtsbx
