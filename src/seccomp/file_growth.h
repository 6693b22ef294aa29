#pragma once

// RLIMIT_FSIZE bounds what is written to a file, but not all the disk space that a file can be given. A run
// with a limit on file size gets these rules too. They answer EOPNOTSUPP, as a file system that cannot
// reserve space does, so programs that reserve it only as a hint go on.

#include "seccomp/compile.h"

namespace agtsbx {

/// A filter for this architecture, to be stacked on the run's. It lets space be reserved up to the limit.
[[nodiscard]] BpfProgram compile_growth_filter(std::uint64_t largest_file);

/// The same calls, whatever their range: Docker's format cannot add an offset to a length.
[[nodiscard]] SyscallRules growth_calls();

} // namespace agtsbx
