#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// What the guest is told before anything runs.
struct GuestSetup {
    Plan plan;                 ///< Without its view, which the engine has built.
    bool has_terminal = false; ///< Standard input and output are one.
    bool errors_join_output = false;
};

[[nodiscard]] std::string pack_setup(const GuestSetup& setup);
[[nodiscard]] GuestSetup unpack_setup(std::string_view bytes);

} // namespace agtsbx
