#pragma once

// Ways through the pipeline that leave no record.

#include "report/preview.h"
#include "run/pipeline.h"

namespace agtsbx {

/// Changes nothing. Throws what the run would be refused with, but a quarantine or a quota, which pass,
/// is the plan's obstacle. `sources` gets what the plan was made from.
[[nodiscard]] Preview preview_request(Request request, const Reporting& reporting,
                                      PlanSources* sources = nullptr);

/// As preview_request, and also throws if the run could not write its records and results, or its stage
/// is full.
[[nodiscard]] Preview dry_run(const Request& request, const Reporting& reporting);

/// The host paths that a run which may write the workspace would be kept from now.
[[nodiscard]] Strings protected_paths_in(const std::string& workspace, const Host& host);

/// Runs a request for real, with its output captured. For trying out the host.
[[nodiscard]] Result trial_run(const Request& request);

} // namespace agtsbx
