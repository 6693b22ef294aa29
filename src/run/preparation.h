#pragma once

// The steps that a run, a preview and a trial share.

#include "plan/plan.h"
#include "sandbox/mounts/idmap.h"

namespace agtsbx {

/// The content of --code, as a stage has it if there is one; empty without it.
[[nodiscard]] std::string read_code(const Request& request, const Host& host,
                                    const std::optional<Staging>& staging);

[[nodiscard]] CodeScan scan_if_code(const Request& request, const std::string& code, const Config& config);

/// As find_agent_trust, with all that it needs to know of the host.
[[nodiscard]] AgentTrust agent_trust_on(const Host& host, const Request& request,
                                        const std::optional<Agent>& agent, const CodeScan& scan);

/// Whether root's mounts can be idmapped is known only by trying, and decides who the sandbox is.
[[nodiscard]] std::pair<Plan, OwnedMounts> plan_with_mounts(const Policy& policy, Host host,
                                                            const RunInputs& inputs);

/// The host, with what making that plan found out about it.
[[nodiscard]] Host host_for(const Plan& plan, Host host);

/// An exception that is not an Error counts as a failure of the host.
[[nodiscard]] Ending ending_for(const std::exception& failure);

} // namespace agtsbx
