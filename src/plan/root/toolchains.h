#pragma once

#include "plan/draft.h"

namespace agtsbx {

/// Makes the host's program at an absolute path runnable at that path, with the installation that it
/// belongs to. A path that an earlier run could have chosen is not `trusted`: it may only lead to a
/// recognised toolchain. Returns whether what the program says, such as its "#!" line, can be trusted.
bool expose_program(Draft& draft, const std::string& path, bool trusted);

} // namespace agtsbx
