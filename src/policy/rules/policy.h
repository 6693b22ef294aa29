#pragma once

#include "model/command_request.h"
#include "policy/rules/agent_trust.h"

namespace agtsbx {

/// What a run may do: the profile, overridden by the options, and cut down to the ring.
struct Policy {
    Request request; ///< With its job's language filled in.
    AgentTrust agent_trust;
    Strings notices = {}; ///< What the profile asked for and the ring took away.
    std::optional<Action> action = {};
    /// It has lost a workspace that it could not have written. No writable path around that may open it up.
    bool lost_unwritable_workspace = false;
    std::string approval_rule = {}; ///< Why a person has to approve the run; empty if nobody does.

    [[nodiscard]] const Profile& rules() const { return agent_trust.profile; }
    [[nodiscard]] Ring ring() const { return agent_trust.ring.value; }
    /// Takes the lesser of this and the mode that it has.
    void narrow_workspace(const Sourced<WorkspaceMode>& mode);
};

/// Throws Refusal for an option that the ring forbids, a language that the profile does, or what the
/// configuration does.
[[nodiscard]] Policy make_policy(const Request& request, const AgentTrust& agent_trust,
                                 const Config& config = {});

/// With its language filled in. Throws InputError unless it says one thing to run.
[[nodiscard]] Job completed(Job job);
/// For a command in a live sandbox. Throws Refusal for a variable or a language that the policy forbids.
void check_command(const Policy& policy, const CommandRequest& command);

[[nodiscard]] bool asks_for_shell(const Job& job);
[[nodiscard]] bool is_compiled(Language language);

} // namespace agtsbx
