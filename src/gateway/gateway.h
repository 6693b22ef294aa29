#pragma once

// The main loops of the gateway's processes. Each calls `confine` once it has opened what it needs,
// serves until the supervisor asks it to finish, and ends the process.

#include "gateway/secrets/secret_store.h"
#include "gateway/wiring.h"

namespace agtsbx {

/// Carries the sandbox's connections out. It runs in the host's network namespace.
[[noreturn]] void serve_outward(const NetworkPlan& plan, const GatewaySockets& sockets,
                                const SecretStore& secret_store, int channel,
                                const std::function<void()>& confine);

/// Carries connections to the published ports in. It runs in the sandbox's network namespace, and holds
/// listeners on the host's loopback.
[[noreturn]] void serve_inward(const std::vector<Fd>& listeners, const SocketTable& table, int channel,
                               const std::function<void()>& confine);

} // namespace agtsbx
