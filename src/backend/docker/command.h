#pragma once

#include "backend/layout.h"

namespace agtsbx {

/// The command that runs the guest in the plan's image. `folder` holds the layout's files and "seccomp.json".
[[nodiscard]] Strings docker_command(const Plan& plan, const Layout& layout, const std::string& folder,
                                     const std::string& name);

} // namespace agtsbx
