#pragma once

#include "filter/rules.h"

#include <linux/filter.h>

namespace agtsbx {

using BpfProgram = std::vector<sock_filter>;

/// The filter for one architecture, given as libseccomp's SCMP_ARCH_*. A call by any other ABI kills
/// the process, and a call that no rule names fails with ENOSYS.
[[nodiscard]] BpfProgram compile_filter(FilterVariant variant, std::uint32_t architecture);

[[nodiscard]] BpfProgram compile_gateway_filter(std::uint32_t architecture);

} // namespace agtsbx
