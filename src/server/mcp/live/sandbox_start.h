#pragma once

#include "os/log.h"
#include "os/packet_socket.h"
#include "run/reporting.h"

namespace agtsbx {

/// What a server starts its own live sandbox from.
struct KeptSandboxOptions {
    Request request;
    Reporting reporting;
    Log log;
};

/// Starts a live sandbox that ends with this process. That can wait for an approval or a slot, so a child
/// process does it. Destroying this cancels a start that is not over.
class SandboxStart {
public:
    SandboxStart(const KeptSandboxOptions& options, const std::string& name);
    SandboxStart(const SandboxStart&) = delete;
    SandboxStart& operator=(const SandboxStart&) = delete;
    ~SandboxStart();

    void watch(PollSet& round);
    [[nodiscard]] bool is_over() const { return !socket_.is_open(); }
    /// As `agtsbx ps` has it.
    [[nodiscard]] const std::string& state() const { return state_; }
    /// For a start that is over. Empty if the sandbox became ready.
    [[nodiscard]] const std::string& failure() const { return failure_; }

private:
    void end_child();

    PacketSocket socket_;
    pid_t child_ = 0;
    std::string state_;
    std::string failure_ = "the process that was starting it has been ended";
};

} // namespace agtsbx
