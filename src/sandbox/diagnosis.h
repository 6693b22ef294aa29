#pragma once

#include <string>

namespace agtsbx {

/// Adds to a failure in building the sandbox what about this host is likely to cause it, and the cure.
[[nodiscard]] std::string explain_setup_failure(const std::string& failure, int error);

/// How to give agtsbx a cgroup on this host.
[[nodiscard]] std::string cgroup_cure();

} // namespace agtsbx
