#pragma once

#include "seccomp/compile.h"

#include <cstdint>

namespace agtsbx {

/// What the conditions in a file are held against. No capability is ever held.
struct FilterTarget {
    std::uint32_t architecture; ///< As libseccomp's SCMP_ARCH_*.
    std::string kernel_release;
    bool is_gvisor = false;

    [[nodiscard]] static FilterTarget this_host(bool is_gvisor);
};

/// Compiles a profile in Docker's format, to be stacked on compile_guards. Where two of its rules match a
/// call, the stricter wins. Throws InputError.
[[nodiscard]] BpfProgram compile_docker_profile(std::string_view text, FilterVariant variant,
                                                const FilterTarget& target);

} // namespace agtsbx
