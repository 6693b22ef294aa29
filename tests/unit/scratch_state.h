#pragma once

#include "govern/state.h"
#include "support/scratch.h"

namespace agtsbx::test {

/// A state folder and its database, under the default configuration until a test changes `host.config`.
struct ScratchState {
    Scratch scratch;
    Host host = host_in(scratch);
    State state{host, "trace"};

private:
    static Host host_in(const Scratch& folder) {
        Host made;
        made.current_folder = folder.path();
        made.own.state = folder.path("state");
        return made;
    }
};

} // namespace agtsbx::test
