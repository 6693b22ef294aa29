#pragma once

#include "os/log.h"
#include "sandbox/protocol/engine.h"
#include "sandbox/protocol/sources.h"
#include "sandbox/protocol/stream_setup.h"

namespace agtsbx {

/// What init inherits from the supervisor. It is a copy of a single-threaded process, so it may allocate.
struct InitInputs {
    const Plan& plan;
    const Channel& channel;
    StreamSetup& streams;
    OwnedMounts& mounts;
    const Engine* engine; ///< Null if agtsbx makes the sandbox.
    StepNotes& steps;
};

/// The child's whole life: builds the sandbox around itself, then starts the command and waits for it.
/// Any failure before the command's exec is sent to the supervisor, and nothing runs.
[[noreturn]] void run_init(const InitInputs& inputs);

} // namespace agtsbx
