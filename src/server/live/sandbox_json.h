#pragma once

#include "base/json.h"
#include "control/sandbox_registry.h"

namespace agtsbx {

/// A live sandbox as the REST API shows it.
[[nodiscard]] inline Json sandbox_json(const SandboxRecord& sandbox) {
    Json shown = {{"name", sandbox.name},
                  {"run_id", sandbox.run_id},
                  {"agent_id", sandbox.agent_id},
                  {"state", sandbox.is_ready ? "running" : "starting"}};
    if (sandbox.is_ready) {
        shown.update({{"started_at", iso_time(sandbox.started)}, {"workdir", sandbox.start_folder}});
    }
    return shown;
}

} // namespace agtsbx
