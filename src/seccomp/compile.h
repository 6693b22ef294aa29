#pragma once

#include "seccomp/rules.h"

#include <linux/filter.h>

namespace agtsbx {

using BpfProgram = std::vector<sock_filter>;

[[nodiscard]] std::string bytes_of(const BpfProgram& program);
[[nodiscard]] BpfProgram program_from(std::string_view bytes);

/// The filter for one architecture, given as libseccomp's SCMP_ARCH_*. A call by any other ABI kills
/// the process, and a call that no rule names fails with ENOSYS.
[[nodiscard]] BpfProgram compile_filter(FilterVariant variant, std::uint32_t architecture);

/// That filter without its allowlist: what holds whatever a --seccomp file says.
[[nodiscard]] BpfProgram compile_guards(FilterVariant variant, std::uint32_t architecture);

[[nodiscard]] BpfProgram compile_gateway_filter(std::uint32_t architecture);

} // namespace agtsbx
