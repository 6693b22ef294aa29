#pragma once

#include "os/log.h"
#include "sandbox/supervisor/run_observer.h"
#include "workspace/layer/work_layer.h"
#include "workspace/layer_lease.h"

namespace agtsbx {

/// Where a run with --stage or --session would work. Changes nothing.
[[nodiscard]] LayerLease peek_lease(const Request& request, const Host& host,
                                    const std::optional<Agent>& agent);

/// Takes that place. Nothing if another run has it.
[[nodiscard]] std::optional<LayerLease> take_lease(const Request& request, const Host& host,
                                                   const std::optional<Agent>& agent,
                                                   const std::string& run_id, const Log& log);

/// Returns the bytes that count against the limit; 0 without one. Throws Refusal if they are over it.
std::uint64_t check_room_in_stage(const Staging& staging, const Sourced<Limit>& limit);

/// One run in a stage or a session. It holds the run to the storage limit, and to a session's end.
class StagedRun : public RunObserver {
public:
    explicit StagedRun(LayerLease lease);

    [[nodiscard]] const Staging& staging() const { return lease_.staging; }

    /// Throws Refusal if the layer is over its limit already.
    void begin(const Plan& plan, const Host& host, const Strings& output_files);
    void watch(PollSet& round, const RunControls& controls) override;
    /// Once the sandbox is gone: takes in the writes, and lists them.
    void finish(Result& result);

private:
    [[nodiscard]] std::uint64_t free_bytes() const;
    [[nodiscard]] bool measure_again();
    [[nodiscard]] Ending storage_ending() const;

    LayerLease lease_;
    WorkLayer layer_;
    Sourced<Limit> limit_;
    std::string written_folder_;
    std::uint64_t allowed_bytes_ = UINT64_MAX; ///< In that folder.
    std::uint64_t room_ = UINT64_MAX;
    std::uint64_t free_when_measured_ = 0;
    Instant next_look_ = Instant::max();
    Instant earliest_measure_;
    Instant latest_measure_;
    Instant session_end_ = Instant::max();
};

} // namespace agtsbx
