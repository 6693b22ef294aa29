#pragma once

// The last step of a run: its summary, its result, its audit events and its agent's score.

#include "govern/governor.h"
#include "run/host_files.h"
#include "run/preparation.h"
#include "store/artifact.h"
#include "store/summary.h"

namespace agtsbx {

/// What one run leaves behind. The files are opened before anything runs, so that a run which could not be
/// recorded is refused.
class RunRecords {
public:
    RunRecords(const Prepared& prepared, const Reporting& reporting, Governor& governor, const Log& log,
               Result& result)
        : prepared_(prepared), reporting_(reporting), governor_(governor), log_(log), result_(result) {}

    void write_result_to(Fd file) { result_file_ = std::move(file); }
    /// Starts the summary. Throws if that cannot be written.
    void open();

    // An agent's code is kept in the log folder if it gets to run. Short code is kept in any case.

    /// Puts the place that the code is going to have into the result.
    void name_code();
    /// A file in which a person can read the code now, if there is any.
    [[nodiscard]] std::optional<std::string> show_code();
    void keep_code();

    /// Tells the caller how the run ended, and writes every record. It does not throw. `needed_ring` is from
    /// a RingBreach that counts against the agent.
    void finish(std::optional<int> needed_ring);

private:
    void report_ending();
    void attempt(const std::function<void()>& write);

    const Prepared& prepared_;
    const Reporting& reporting_;
    Governor& governor_;
    const Log& log_;
    Result& result_;
    Fd result_file_;
    std::optional<SummaryFile> summary_;
    std::optional<Artifact> artifact_;
    bool summary_was_tried_ = false;
};

/// Reports an error in `write` and goes on. A run whose record is lost does not exit with 0.
void attempt_record(const Log& log, Result& result, const std::function<void()>& write);

} // namespace agtsbx
