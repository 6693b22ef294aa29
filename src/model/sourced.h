#pragma once

#include <string>

namespace agtsbx {

/// A value with the place that set it: "medium-risk.yaml:7", "--memory" or "ring 3".
template <typename Value>
struct Sourced {
    Value value{};
    std::string origin;
};

} // namespace agtsbx
