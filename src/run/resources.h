#pragma once

#include "plan/plan.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

/// All that preparing a run takes from the host, or changes there. A run really takes it (run_resources.h),
/// and a dry run only checks that it could (dry_run.cpp). Each method throws what the run is refused with.
class Resources {
public:
    Resources() = default;
    Resources(const Resources&) = delete;
    Resources& operator=(const Resources&) = delete;
    virtual ~Resources() = default;

    /// For --result. Returns the file's link-free path, which is empty for a descriptor.
    [[nodiscard]] virtual std::string open_result_file(const std::string& path) = 0;
    /// From here on a signal is the command's, and cannot keep the records from being finished. Null if
    /// signals go on ending agtsbx.
    [[nodiscard]] virtual const SignalWatcher* take_signals() = 0;
    /// Nothing for an anonymous run.
    [[nodiscard]] virtual std::optional<Agent> look_up_agent() = 0;
    /// The run's place in its stage or session, once no other run has it.
    [[nodiscard]] virtual Staging enter_stage() = 0;
    virtual void leave_stage() = 0;
    /// The summary, and the copy of an agent's code.
    virtual void open_records() = 0;
    /// For --output-file. Returns the same as open_result_file.
    [[nodiscard]] virtual std::string open_output_copy(const std::string& path) = 0;
    virtual void make_kept_home(const std::string& folder) = 0;
    /// Makes those of agtsbx's own folders that the planned command could otherwise make, and fill, in its
    /// place. Returns whether it made any; the plan is then out of date.
    [[nodiscard]] virtual bool make_exposed_own_folders() = 0;
};

} // namespace agtsbx
