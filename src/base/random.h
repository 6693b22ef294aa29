#pragma once

#include "base/error.h"

#include <array>
#include <cstdint>
#include <sys/random.h>

namespace agtsbx {

/// 128 bits that nobody can guess, in hexadecimal.
[[nodiscard]] inline std::string random_id() {
    std::array<std::uint64_t, 2> bits{};
    check(getrandom(bits.data(), sizeof bits, 0), "draw random bits");
    return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

} // namespace agtsbx
