#pragma once

#include <cstdint>
#include <string>

namespace agtsbx {

/// A hidden or protected file that the host replaced during the run, which took its protection away.
struct ProtectionGap {
    std::string path;
    std::string rule;
    bool is_restored = false;
    std::uint64_t count = 0;
};

} // namespace agtsbx
