#pragma once

#include "base/json.h"
#include "model/command_request.h"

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

/// The same for a request that creates a live sandbox, which has no job.
[[nodiscard]] Submission parse_sandbox_submission(const Json& body);

/// A command for a live sandbox, and how it is to be reported. Throws InputError.
[[nodiscard]] CommandRequest parse_command_submission(const Json& body);

/// The operator's request, with the submission's job and narrowing.
[[nodiscard]] Request request_for(Request ceiling, const Submission& submission);

} // namespace agtsbx
