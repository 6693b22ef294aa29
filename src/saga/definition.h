#pragma once

#include "base/clock.h"
#include "model/request.h"
#include "policy/profile/loader.h"

namespace agtsbx {

/// One thing that a step does: a command in a sandbox, or a POST to a path.
struct StepCommand {
    std::optional<Job> job = {};
    std::string api_path = {};

    [[nodiscard]] bool exists() const { return job || !api_path.empty(); }
};

struct SagaStep {
    std::string id;
    std::string origin;
    StepCommand run = {};
    StepCommand undo = {};
    StepCommand check = {};
    std::string goal = {};
    std::optional<std::string> agent = {};
    std::optional<std::string> substitute = {};
    std::optional<std::string> action = {};
    std::optional<RiskLevel> level = {};
    std::optional<std::string> profile = {};
    std::uint64_t timeout_ms = 300 * second_ms;
    int retries = 0;
    Sourced<Strings> depends_on = {};
};

enum class GroupPolicy { fail_fast, best_effort, quorum };

/// Steps that run at the same time. A step in no fan-out is a group by itself.
struct StepGroup {
    std::string id;
    std::string origin;
    std::vector<std::size_t> steps = {};
    GroupPolicy policy = GroupPolicy::fail_fast;
    std::size_t needed = 1; ///< How many have to succeed.
};

struct Saga {
    std::string id;
    std::vector<SagaStep> steps;
    std::vector<StepGroup> groups; ///< In the order in which they run.
    Strings profile_files;         ///< Those that the steps' profiles are read from.
    Strings remarks;               ///< On what the file says to no effect.

    [[nodiscard]] bool uses_api() const;
};

/// Reads either layout: everything beneath a "saga" key, or at the top. `file` is absolute. Throws
/// InputError with file, line and cause.
[[nodiscard]] Saga parse_saga(std::string_view text, const std::string& file, const ProfileSearch& search);

} // namespace agtsbx
