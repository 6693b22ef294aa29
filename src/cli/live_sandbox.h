#pragma once

#include "control/sandbox_call.h"
#include "model/request.h"
#include "plan/host.h"

namespace agtsbx {

/// A live sandbox that a subcommand names.
struct NamedSandbox {
    Host host;
    std::string state_folder;
    SandboxRecord record;

    /// Throws Refusal if there is none.
    explicit NamedSandbox(const std::string& name);

    [[nodiscard]] SandboxCall call(Packet request) const {
        return {state_folder, record, std::move(request)};
    }

    /// For resolving the caller's own paths: it names where the sandbox's commands may have planted links.
    [[nodiscard]] Request writable_places() const;
};

/// Returns when nothing is left. Prints what went wrong with its records, and with `json` its result. Returns
/// the exit status.
[[nodiscard]] int stop_sandbox(const NamedSandbox& sandbox, bool json);

} // namespace agtsbx
