#pragma once

#include <string>
#include <vector>

namespace agtsbx {

struct Finding {
    std::string name;
    bool works = false;
    std::string detail;
    std::string cure; ///< Empty if it works, or if nothing can be done.
};

struct Examination {
    bool usable = false; ///< A run with the default back end would start.
    std::vector<Finding> findings;
};

/// Builds real sandboxes, and reports what they had. Leaves nothing behind.
[[nodiscard]] Examination examine_host();

} // namespace agtsbx
