#pragma once

// Declares fmt::format. The light header has it only before fmt 11.
#include <fmt/core.h>
#if FMT_VERSION >= 110000
#include <fmt/format.h>
#endif
