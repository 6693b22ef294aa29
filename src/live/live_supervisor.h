#pragma once

#include "live/command_records.h"
#include "os/packet_socket.h"
#include "sandbox/supervisor/sandbox.h"

namespace agtsbx {

/// How a live sandbox is reached, and told to stop.
struct LiveEntrances {
    Fd listener;
    int owner = -1; ///< A pidfd. The sandbox stops when that process ends.
    /// Gets the clients that have asked it to stop. They are answered once the records are written.
    std::vector<PacketSocket>& stoppers;
};

/// The supervisor's loop for a live sandbox. It runs commands and holds the limits until the sandbox is
/// stopped and every process is dead. Fills in the result's ending, usage, denials and traffic.
void supervise_live(Sandbox& sandbox, const SandboxOptions& options, const PathGuard& guard, LiveRunParts run,
                    LiveEntrances entrances);

} // namespace agtsbx
