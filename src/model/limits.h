#pragma once

#include "base/text.h"
#include "model/sourced.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace agtsbx {

/// An empty limit is unlimited.
using Limit = std::optional<std::uint64_t>;

/// Each member has a row in the table of limits.cpp.
struct Limits {
    Sourced<Limit> timeout_ms;
    Sourced<Limit> memory_bytes;
    Sourced<Limit> cpu_thousandths;
    Sourced<Limit> processes;
    Sourced<Limit> open_files;
    Sourced<Limit> temp_bytes;
    Sourced<Limit> file_bytes;
    Sourced<Limit> stage_bytes;
    Sourced<Limit> lifetime_ms;
    Sourced<Limit> idle_ms;
};

/// How the numbers of a limit are written.
struct LimitUnit {
    std::string_view placeholder;
    std::uint64_t (*parse)(std::string_view);
    std::string (*format)(std::uint64_t);
    bool is_thousandths = false; ///< JSON shows whole units, such as seconds.
};

/// Everything about one limit but how it is enforced.
struct LimitKind {
    Sourced<Limit> Limits::*member;
    std::string_view option; ///< Without the dashes.
    std::string_view help;
    std::string_view keys;  ///< The profile keys that name it. The first is the one that is shown.
    std::string_view title; ///< In the preview and in messages.
    std::string_view json_name;
    LimitUnit unit;
    std::uint64_t least;
    std::uint64_t most;
    std::string_view request_help = {}; ///< For OpenAPI. Without it, a request cannot lower the limit.
    std::string_view tool_help = {};    ///< For MCP. Without it, the tools do not offer the limit.
    bool is_for_live_sandbox = false;   ///< A single run has no use for it.

    [[nodiscard]] bool is_shown_for(const Limits& limits) const {
        return !is_for_live_sandbox || !(limits.*member).origin.empty();
    }
};

/// The first is the timeout.
[[nodiscard]] std::span<const LimitKind> limit_kinds();
/// The names under which a request to a server may lower it: the option's with "_" for "-", and the JSON
/// name.
[[nodiscard]] Strings request_fields_of(const LimitKind& kind);
[[nodiscard]] Limit parse_limit(const LimitKind& kind, std::string_view text);
/// A count or a duration above zero, or "unlimited".
[[nodiscard]] Limit parse_allowance(std::string_view text, std::uint64_t (*parse_number)(std::string_view));
[[nodiscard]] std::string format_limit(const LimitKind& kind, Limit limit);
[[nodiscard]] Limit stricter(Limit one, Limit other);

/// The kernel counts threads as tasks too, so its bound leaves room for runtimes' thread pools.
[[nodiscard]] Limit task_bound(const Limits& limits);

} // namespace agtsbx
