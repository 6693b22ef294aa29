#pragma once

#include "model/sourced.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace agtsbx {

/// An empty limit is unlimited.
using Limit = std::optional<std::uint64_t>;

struct Limits {
    Sourced<Limit> timeout_ms;
    Sourced<Limit> memory_bytes;
    Sourced<Limit> cpu_thousandths;
    Sourced<Limit> processes;
    Sourced<Limit> open_files;
    Sourced<Limit> temp_bytes;
    Sourced<Limit> file_bytes;
    Sourced<Limit> stage_bytes;
};

/// Everything that profiles, options and the preview need to know about one limit.
struct LimitKind {
    Sourced<Limit> Limits::*member;
    std::string_view title;
    std::string_view option;
    std::string_view keys; ///< The profile keys that name it. The first is the one that is shown.
    std::uint64_t (*parse_number)(std::string_view);
    std::string (*format_number)(std::uint64_t);
    std::uint64_t least;
    std::uint64_t most;
};

[[nodiscard]] std::span<const LimitKind> limit_kinds();
[[nodiscard]] Limit parse_limit(const LimitKind& kind, std::string_view text);
/// A count or a duration above zero, or "unlimited".
[[nodiscard]] Limit parse_allowance(std::string_view text, std::uint64_t (*parse_number)(std::string_view));
[[nodiscard]] std::string format_limit(const LimitKind& kind, Limit limit);
[[nodiscard]] Limit stricter(Limit one, Limit other);

/// The kernel counts threads as tasks too, so its bound leaves room for runtimes' thread pools.
[[nodiscard]] Limit task_bound(const Limits& limits);

} // namespace agtsbx
