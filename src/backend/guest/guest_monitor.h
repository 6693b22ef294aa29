#pragma once

#include "backend/guest/start.h"
#include "sandbox/init/monitor.h"
#include "sandbox/notify/handler.h"

namespace agtsbx {

/// A monitor under an engine. No seccomp listener can leave a container, so it answers its command's calls
/// itself.
class GuestMonitor final : public Monitor {
public:
    using Monitor::Monitor;

private:
    [[nodiscard]] pid_t start(const FoundProgram& found, const StartOptions& options) override;
    [[nodiscard]] std::optional<Message> start_failure() override;
    void watch_calls(PollSet& round) override;
    [[nodiscard]] bool take_status(pid_t pid, int status) override;
    [[nodiscard]] std::set<pid_t> own_among(const std::vector<ProcessState>& all) const override;

    ExecRules rules_;
    std::unique_ptr<SeccompNotifyHandler> handler_;
    StartedStep started_ = {};
    std::set<pid_t> traced_;
};

} // namespace agtsbx
