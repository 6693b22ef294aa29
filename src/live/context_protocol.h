#pragma once

#include "model/command_request.h"
#include "model/result.h"

namespace agtsbx {

// What passes between the supervisor and a context's driver (payload/contexts/).
//
// The driver reads fields that each end in a NUL: a token, the code, a folder or nothing, "join" if the
// code's standard error goes with its output or else nothing, any NAME=VALUE, and an empty one. When the code
// has ended, it writes a NUL, the token and a newline to both standard output and error. On the former, the
// status and perhaps a JSON list of values stand before the newline. Going with the output, this mark cannot
// overtake it. It comes from the code's own process, so it is no more trustworthy than that.

/// `variables` are the request's, as they are planned.
[[nodiscard]] std::string context_input(const std::string& token, const CommandRequest& request,
                                        const std::map<std::string, std::string>& variables,
                                        const std::string& folder);

/// Finds the mark in one stream.
class MarkFinder {
public:
    explicit MarkFinder(const std::string& token) : mark_('\0' + token) {}

    /// Returns what is output, as far as that is known yet.
    [[nodiscard]] std::string feed(std::string_view piece);
    /// For when no mark is going to come.
    [[nodiscard]] std::string take_held() { return std::exchange(held_, {}); }
    [[nodiscard]] bool has_ended() const { return has_ended_; }
    /// What stood between the token and the newline, up to a bound.
    [[nodiscard]] const std::string& report() const { return report_; }

private:
    std::string mark_;
    std::string held_; ///< It may be the start of the mark.
    std::string report_;
    bool is_in_report_ = false;
    bool has_ended_ = false;
};

struct ContextReport {
    int status = 1;
    std::vector<ContextValue> values;
    bool lost_values = false; ///< They were too large, or malformed.
};

[[nodiscard]] ContextReport parse_context_report(std::string_view report);

} // namespace agtsbx
