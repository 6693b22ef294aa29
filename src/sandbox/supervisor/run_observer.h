#pragma once

#include "model/result.h"
#include "os/poll_set.h"

namespace agtsbx {

/// What the supervisor lets an observer do with a run.
struct RunControls {
    std::function<void(const Ending&)> end;
    std::function<double()> cpu_seconds;
    std::function<void(const Denial&)> record = {};
    /// Tells the caller something, once.
    std::function<void(const std::string&)> announce = {};
    /// No process of a command is there, so nothing needs to be looked at now and then.
    bool is_idle = false;
};

/// Someone outside the sandbox who follows a run.
class RunObserver {
public:
    RunObserver() = default;
    RunObserver(const RunObserver&) = delete;
    RunObserver& operator=(const RunObserver&) = delete;
    virtual ~RunObserver() = default;

    /// Init exists, and has done nothing yet.
    virtual void init_is_cloned(pid_t /*init*/) {}
    /// No further process will be forked, so what is opened from now on reaches none. The command cannot
    /// start before this returns.
    virtual void before_command_starts() {}
    virtual void denied(const Denial& /*denial*/) {}
    virtual void watch(PollSet& round, const RunControls& controls) = 0;
    /// An exec is about to fail, because the sandbox has nothing at that path.
    virtual void program_is_missing(const std::string& /*path*/, const RunControls& /*controls*/) {}
    virtual void run_is_over(const RunControls& /*controls*/) {}
};

} // namespace agtsbx
