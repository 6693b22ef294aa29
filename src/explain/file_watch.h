#pragma once

#include "explain/advice.h"
#include "explain/tracer.h"
#include "sandbox/supervisor/run_observer.h"

#include <map>
#include <set>

namespace agtsbx {

/// What a run used. The paths are inside.
struct Footprint {
    std::set<std::string> programs;
    std::set<std::string> interpreters;              ///< And the programs that are their own.
    std::map<std::string, TracedAccess::Kind> paths; ///< Each with the most that was done to it.
    std::uint64_t most_processes = 0;
};

/// Traces a run, and records as denials the file accesses that failed because of its policy.
class FileWatch : public RunObserver {
public:
    FileWatch(const PlannedRun& run, PlanSources sources) : run_(run), sources_(std::move(sources)) {}

    void init_is_cloned(pid_t init) override {
        tracer_.emplace(init, run_.policy.request.tracing == Tracing::all);
    }
    void watch(PollSet& round, const RunControls& controls) override;
    void program_is_missing(const std::string& path, const RunControls& controls) override;
    void run_is_over(const RunControls& controls) override;

    /// Empty unless the request traces all.
    [[nodiscard]] const Footprint& footprint() const { return footprint_; }

private:
    void take(const TracedAccess& traced, const RunControls& controls);
    void remember(const TracedAccess& traced);
    [[nodiscard]] std::optional<Denial> denial_for(const std::string& path, bool writes);

    PlannedRun run_;
    PlanSources sources_;
    std::optional<TracerProcess> tracer_;
    std::map<std::pair<std::string, bool>, std::optional<Denial>> judged_;
    std::size_t hints_sought_ = 0;
    Footprint footprint_;
};

} // namespace agtsbx
