#pragma once

// The second step of a run: a person's approval, the quotas and a slot.

#include "run/record.h"

namespace agtsbx {

/// Returns once the run may start, or throws Refusal or Cancelled. After each wait the run is prepared
/// again, and refused if it is no longer what was approved.
void admit(Preparation& preparation, Governor& governor, const SignalWatcher& signals, RunRecords& records);

} // namespace agtsbx
