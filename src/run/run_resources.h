#pragma once

#include "run/record.h"
#include "workspace/staged_run.h"

namespace agtsbx {

/// Takes what a run needs, and holds it for as long as the run lasts.
class RunResources final : public Resources {
public:
    RunResources(const Prepared& prepared, Governor& governor, RunRecords& records, const Log& log)
        : prepared_(prepared), governor_(governor), records_(records), log_(log) {}

    [[nodiscard]] std::string open_result_file(const std::string& path) override;
    [[nodiscard]] const SignalWatcher* take_signals() override { return &signals_.emplace(); }
    [[nodiscard]] std::optional<Agent> look_up_agent() override { return governor_.look_up_agent(); }
    [[nodiscard]] Staging enter_stage() override;
    void leave_stage() override { staged_.reset(); }
    void open_records() override { records_.open(); }
    [[nodiscard]] std::string open_output_copy(const std::string& path) override;
    void make_kept_home(const std::string& folder) override;
    [[nodiscard]] bool make_exposed_own_folders() override;

    /// Throws unless take_signals has been called.
    [[nodiscard]] const SignalWatcher& signals() const;
    /// Null without a stage or a session.
    [[nodiscard]] StagedRun* staged_run() { return staged_ ? &*staged_ : nullptr; }
    /// -1 without --output-file.
    [[nodiscard]] int output_copy() const { return output_copy_.file.get(); }

private:
    const Prepared& prepared_;
    Governor& governor_;
    RunRecords& records_;
    const Log& log_;
    std::optional<SignalWatcher> signals_;
    std::optional<StagedRun> staged_;
    OutputFile output_copy_;
};

} // namespace agtsbx
