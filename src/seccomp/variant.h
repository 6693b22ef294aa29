#pragma once

// What the launcher has to know of the filters that were compiled during the build.

#include "base/names.h"

#include <string>

namespace agtsbx {

struct FilterVariant {
    bool debugging = false;   ///< Debuggers and sanitisers work.
    bool namespaces = true;   ///< Without them, sockets and System V IPC would reach the host's.
    bool connections = false; ///< The supervisor sees each internet address that is dialled.
    /// The run has a limit on file size. Those rules are compiled at launch, so the name does not tell.
    bool bounded_files = false;

    /// What the build calls its files for this variant.
    [[nodiscard]] std::string name() const {
        return fmt::format("{}-{}{}", namespaces ? "native" : "landlock", debugging ? "default" : "strict",
                           connections ? "-watched" : "");
    }
};

/// Why a call is refused.
enum class CallGroup { privilege, new_namespace, set_id, debugging, host_reach, hazard };
template <>
inline constexpr std::string_view enum_words<CallGroup> =
    "privilege new_namespace set_id debugging host_reach hazard";

} // namespace agtsbx
