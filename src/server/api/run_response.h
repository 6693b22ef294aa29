#pragma once

// Which answer a request for a run gets.

#include "model/result.h"
#include "server/http/bounds.h"
#include "server/http/message.h"

namespace agtsbx {

/// Throws HttpError if the agent may not add a run whose request has that size. `runs` and `bytes` are the
/// number of the runs under way, and the size of their requests.
void refuse_run_if_busy(const Bound& run_bound, const Holding& runs, const Holding& bytes,
                        std::size_t request_bytes);

/// A command that is denied, missing or killed has a result like any other. A run that never got so far is an
/// error. `text` is the result to send, and `outline` has the same outcome.
[[nodiscard]] HttpResponse response_for_result(const Json& outline, const SharedText& text);

/// Whether agtsbx refused it or could not set it up. A command may exit with 125 too.
[[nodiscard]] bool was_not_run(Outcome outcome, int exit_code);

/// For a live sandbox that never became ready, which is always an error.
[[nodiscard]] HttpResponse response_for_failed_start(const Json& outline, const SharedText& text);

/// Adds to a line of JSON without parsing it. Both have to be objects with at least one field.
[[nodiscard]] SharedText with_fields(std::string line, const Json& fields);

} // namespace agtsbx
