#pragma once

// Each subcommand takes the arguments after its name, and returns the exit status.

#include "base/text.h"

namespace agtsbx {

[[nodiscard]] int run_command(const Strings& arguments);
[[nodiscard]] int profile_command(const Strings& arguments);
[[nodiscard]] int doctor_command(const Strings& arguments);

} // namespace agtsbx
