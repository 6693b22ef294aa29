#pragma once

// The one place where the tests of decisions make and read the reasons of refusals, endings and denials.

#include "base/error.h"
#include "model/result.h"

#include <functional>

namespace agtsbx::test {

/// The reason of the Error that `act` throws, or "allowed".
[[nodiscard]] inline std::string reason_from(const std::function<void()>& act) {
    try {
        act();
    } catch (const Error& error) {
        return word_for(error.reason());
    }
    return "allowed";
}

[[nodiscard]] inline Ending ended(Outcome outcome, int exit_code, const std::string& reason = "",
                                  std::optional<int> signal = std::nullopt) {
    return {outcome, exit_code, parse_reason(reason), "", signal};
}

[[nodiscard]] inline Ending exited(int exit_code) {
    return ended(Outcome::exited, exit_code);
}

[[nodiscard]] inline Ending killed(const std::string& reason) {
    return ended(Outcome::killed, exit_status::killed, reason);
}

[[nodiscard]] inline Ending refused(const std::string& reason) {
    return ended(Outcome::refused, exit_status::not_run, reason);
}

[[nodiscard]] inline Denial denied(DenialKind kind, const std::string& subject, const Rule& rule = "--deny") {
    return {kind, subject, {}, rule, ""};
}

} // namespace agtsbx::test
