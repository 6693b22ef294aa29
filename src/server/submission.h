#pragma once

#include "base/json.h"
#include "model/request.h"

namespace agtsbx {

/// What a client asks to run.
struct Submission {
    Job job;
    Narrowing narrowing;
    std::optional<std::string> action;
    std::optional<std::string> agent_id;
    bool waits = true;
};

constexpr std::size_t largest_submission = 8U << 20U;

/// Throws InputError for what is malformed, and BeyondCeiling for a key that only the operator may set.
[[nodiscard]] Submission parse_submission(const Json& body);

/// The operator's request, with the submission's job and narrowing.
[[nodiscard]] Request request_for(Request ceiling, const Submission& submission);

} // namespace agtsbx
