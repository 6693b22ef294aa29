#pragma once

#include <string>
#include <string_view>

namespace agtsbx {

// A macro, so that the words cannot get out of step with the values.
#define AGTSBX_DECLARE_REASONS(...)                                                                          \
    enum class Reason { __VA_ARGS__ };                                                                       \
    constexpr std::string_view reason_names = #__VA_ARGS__

// Why a request was refused, or a run ended. Code decides by the value. Its name is the stable word that
// scripts read as "reason" or "error", so none may be renamed.
AGTSBX_DECLARE_REASONS(
    // Nothing went wrong, or the command simply ended.
    none,
    // agtsbx could not do its part.
    bad_input, host_error, state_unavailable, missing_engine, missing_layer, backend_unsupported, output_lost,
    // The policy refuses the request.
    ring_breach, profile_forbids, config_forbids, language_forbidden, action_denied, beyond_ceiling,
    unsafe_path, command_denied, refused,
    // The agent may not run now.
    quarantined, rate_limit, approval_rejected, approval_expired, plan_changed,
    // The command could not start, or --fail-on-denial has set its status.
    not_found, not_executable, denial,
    // A limit ended the run, or the loss of a protection.
    wall_time, cpu_time, memory_limit, process_limit, storage_limit, init_lost, protection_lost,
    // A kill switch ended it.
    network_access_attempt, privilege_escalation_attempt, suspicious_syscalls,
    // Somebody ended it; see control/control_messages.h.
    manual, behavioral_drift, quarantine_timeout, session_timeout, elevation_ended, cancelled,
    // A live sandbox.
    ttl, idle, name_in_use, no_sandbox, other_version,
    // Trust and tokens.
    ring_0, already_elevated, not_elevated, score_too_low, ttl_too_long, bad_attestation, unknown_agent,
    unknown_token,
    // Stages, sessions and sagas.
    other_workspace, committed, interrupted, session_busy, session_full, session_over, not_a_participant,
    path_locked, not_locked, deadlock, still_running,
    // There is nothing to act on.
    not_running, not_pending, no_loss,
    // The server.
    unauthorized, not_admin, wrong_method, too_large, busy, stopping);

#undef AGTSBX_DECLARE_REASONS

/// Empty for Reason::none.
[[nodiscard]] std::string word_for(Reason reason);
/// The opposite of word_for. Throws InputError for any other word.
[[nodiscard]] Reason parse_reason(std::string_view word);

} // namespace agtsbx
