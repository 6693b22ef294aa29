#pragma once

#include "cli/parser/subcommand.h"

#include <span>

namespace agtsbx {

// Each is declared in a file of this folder, beside the code that carries it out.
extern const Subcommand run_subcommand, profile_subcommand, doctor_subcommand, export_subcommand;
extern const Subcommand why_subcommand, learn_subcommand, trust_subcommand, quarantine_subcommand;
extern const Subcommand release_subcommand, elevate_subcommand, attest_subcommand;
extern const Subcommand start_subcommand, exec_subcommand, shell_subcommand, cp_subcommand, logs_subcommand,
    stop_subcommand;
extern const Subcommand ps_subcommand, kill_subcommand, approvals_subcommand;
extern const Subcommand approve_subcommand, reject_subcommand, stage_subcommand, session_subcommand;
extern const Subcommand saga_subcommand, serve_subcommand, mcp_subcommand, token_subcommand;
extern const Subcommand audit_subcommand, stats_subcommand, gc_subcommand, completion_subcommand;

/// In the order of the help. `run` is not among them, as it needs no name.
[[nodiscard]] std::span<const Subcommand* const> all_subcommands();
/// Null if there is none of that name.
[[nodiscard]] const Subcommand* find_subcommand(std::string_view name);
[[nodiscard]] std::string describe_subcommands();

/// What a server starts for each request. It takes the server's subcommand and that one's arguments.
[[nodiscard]] int runner_command(const Strings& arguments);

} // namespace agtsbx
