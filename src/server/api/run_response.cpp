#include "server/api/run_response.h"

namespace agtsbx {

void refuse_run_if_busy(const Bound& run_bound, const Holding& runs, const Holding& bytes,
                        std::size_t request_bytes) {
    if (!run_bound.allows_more(runs)) {
        throw HttpError(429, Reason::busy,
                        fmt::format("too many runs are under way: the limit is {}, and {} of one agent",
                                    run_bound.in_all, run_bound.per_agent));
    }
    if (request_bytes > small_message_bytes && !bytes_submitted.allows_more(bytes)) {
        throw HttpError(
            429, Reason::busy,
            fmt::format("the requests of the runs under way are too large together: the limit is {} "
                        "MiB, and {} MiB of one agent",
                        bytes_submitted.in_all / mib, bytes_submitted.per_agent / mib));
    }
}

SharedText with_fields(std::string line, const Json& fields) {
    line.resize(line.rfind('}'));
    line += "," + to_line(fields).substr(1);
    return share(std::move(line));
}

bool was_not_run(Outcome outcome, int exit_code) {
    return (outcome == Outcome::refused || outcome == Outcome::setup_failed) &&
           exit_code == exit_status::not_run;
}

HttpResponse response_for_failed_start(const Json& outline, const SharedText& text) {
    const HttpResponse response = response_for_result(outline, text);
    const Json& reason = outline["reason"];
    return response.status != 200
               ? response
               : json_text_response(
                     with_fields(*text, {{"error", reason.is_null() ? Json("not_running") : reason}}), 409);
}

HttpResponse response_for_result(const Json& outline, const SharedText& text) {
    if (!was_not_run(parse_enum<Outcome>(outline["outcome"].get<std::string>()), outline["exit_code"])) {
        return json_text_response(text);
    }
    const std::string reason = outline["reason"];
    const Json& retry_after = outline["retry_after_seconds"];
    HttpResponse response = json_text_response(
        with_fields(*text, {{"error", reason}}),
        retry_after.is_null() ? error_response(Error(parse_reason(reason), "")).status : 429);
    if (!retry_after.is_null()) {
        response.headers.emplace("Retry-After", retry_after.dump());
    }
    return response;
}

} // namespace agtsbx
