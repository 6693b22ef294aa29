#pragma once

#include "base/text.h"

#include <span>

namespace agtsbx {

// Each subcommand takes the arguments after its name, and returns the exit status.
using Command = int(const Strings& arguments);

Command run_command, profile_command, doctor_command, export_command, why_command, learn_command;
Command trust_command, quarantine_command, release_command, elevate_command, attest_command;
Command ps_command, kill_command, approvals_command, approve_command, reject_command;
Command stage_command, session_command, saga_command;
Command serve_command, mcp_command, token_command, runner_command;
Command audit_command, stats_command, gc_command, completion_command;

struct Subcommand {
    std::string_view name;
    Command* run;
    std::string_view purpose;
};

[[nodiscard]] std::span<const Subcommand> all_subcommands();
/// Null if there is none of that name.
[[nodiscard]] Command* find_subcommand(std::string_view name);
[[nodiscard]] std::string describe_subcommands();

} // namespace agtsbx
