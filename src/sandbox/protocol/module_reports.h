#pragma once

#include "plan/plan.h"
#include "sandbox/protocol/recorder.h"

namespace agtsbx {

/// Records the names that a module guard has written to its pipe.
void read_module_reports(int pipe, const ModuleGuard& guard, Recorder& recorder);

} // namespace agtsbx
