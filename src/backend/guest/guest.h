#pragma once

#include <string_view>

namespace agtsbx {

/// The one argument that an engine starts agtsbx with.
constexpr std::string_view guest_argument = "--as-guest";

/// The first process of a container that another engine has made. It does there what init and the
/// supervisor do natively: loads the filter, starts the command, answers its calls and counts its processes.
[[nodiscard]] int run_guest();

} // namespace agtsbx
