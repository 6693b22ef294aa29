#pragma once

// A request with a narrowing. Each function leaves any other request as it is, and throws BeyondCeiling.

#include "policy/rules/policy.h"

namespace agtsbx {

/// A request asks for more than the operator allows.
class BeyondCeiling : public Refusal {
public:
    template <typename... Args>
    explicit BeyondCeiling(fmt::format_string<Args...> text, Args&&... args)
        : Refusal(Reason::beyond_ceiling, text, std::forward<Args>(args)...) {}
};

/// Takes the level and the ring that the request asks for. Those that they replace become a ceiling.
void narrow_agent_trust(AgentTrust& agent_trust, const Request& request, const ProfileSearch& search);

/// Takes out of the operator's options what this agent's ring forbids, or the request does without. They
/// are for all agents, so they are no breach by this one.
void trim_options(Request& request, Ring ring);

/// Lays the narrower limits, rules, network and workspace over a policy that has the operator's.
void narrow_policy(Policy& policy);

} // namespace agtsbx
