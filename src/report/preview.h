#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// What a run would be.
struct Preview {
    Policy policy;
    Plan plan;
    std::vector<LayerState> layers;
};

// What --dry-run prints. Neither form holds the value of a variable.
[[nodiscard]] std::string preview_page(const Preview& preview);
[[nodiscard]] std::string preview_json(const Preview& preview);
/// What --dry-run --json prints if there is no plan.
[[nodiscard]] std::string refused_preview_json(const Ending& ending);
/// For work that has a policy and no sandbox.
[[nodiscard]] std::string host_task_page(const Preview& preview);

/// Differs between two previews if the runs would, or a file that the command line names has changed.
/// It holds the values of variables, so it is only for comparing.
[[nodiscard]] std::string fingerprint_of(const Preview& preview);

} // namespace agtsbx
