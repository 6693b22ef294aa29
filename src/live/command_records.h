#pragma once

#include "govern/governor.h"
#include "plan/command_plan.h"
#include "sandbox/supervisor/path_guard.h"

namespace agtsbx {

/// The run that a live sandbox is, as its commands see it.
struct LiveRunParts {
    const Request& request;
    const Policy& policy;
    const Plan& plan;
    const Host& host;
    Governor& governor;
    Result& result;
};

/// Admits each command of a live sandbox, and writes what it leaves behind.
class CommandRecords {
public:
    CommandRecords(LiveRunParts run, const PathGuard& guard) : run_(run), guard_(guard) {}

    /// What is known of a command before it is planned.
    [[nodiscard]] Result first_result(const CommandRequest& request, std::uint64_t number) const;

    /// Throws Refusal. Returns a warning if an anonymous command goes on without its record.
    [[nodiscard]] std::optional<std::string> admit(const CommandRequest& request, Result& result,
                                                   double cpu_seconds) const;

    /// The writes to guarded paths that it has undone.
    [[nodiscard]] std::vector<Denial> undo_guarded_writes() const;

    /// Completes the result and records it. Returns a complaint if that failed.
    [[nodiscard]] std::optional<std::string> finish(const CommandRequest& request, bool has_started,
                                                    Result& result) const;

private:
    void scan(const std::string& code, Result& result) const;
    [[nodiscard]] bool is_anonymous() const { return run_.result.agent_id == anonymous_agent; }

    LiveRunParts run_;
    const PathGuard& guard_;
};

} // namespace agtsbx
