#pragma once

#include "govern/state.h"
#include "server/api/kept_results.h"
#include "server/http/server.h"
#include "server/runner.h"

namespace agtsbx {

/// The runs that this server has started, and the results of the latest.
class RunRegistry {
public:
    RunRegistry(const ServerSetup& setup, const Log& log) : setup_(setup), log_(log) {}

    /// Answers with the result. If the client does not wait, or a person has to approve, it answers with 202
    /// once the run is admitted. Until then, the run ends when the client goes. Throws HttpError if the
    /// agent is at one of its bounds.
    void start(const RunnerRequest& request, std::size_t request_bytes, bool waits, const Reply& reply);

    void watch(PollSet& round);
    /// After each round: sends the answers that are due.
    void collect_ended();

    void cancel_all();
    void cancel_unapproved();
    [[nodiscard]] std::size_t live_count() const { return live_.size(); }
    [[nodiscard]] bool is_live(const std::string& run_id) const;

    /// A live run's state.
    [[nodiscard]] std::optional<Json> progress_of(const std::string& run_id) const;
    [[nodiscard]] const KeptResults& kept() const { return kept_; }

private:
    struct Live {
        Live(const ServerSetup& setup, const RunnerRequest& request, std::size_t bytes, bool client_waits,
             Reply client)
            : run_id(request.run_id), agent_id(request.agent_id.value_or("")), request_bytes(bytes),
              waits(client_waits), reply(std::move(client)), runner(setup, request) {}

        [[nodiscard]] Json progress() const;

        std::string run_id;
        std::string agent_id;
        std::size_t request_bytes;
        bool waits;
        std::optional<Reply> reply; ///< Nothing once it has been answered with 202.
        Runner runner;
    };

    void check_bounds(const std::string& agent_id, std::size_t request_bytes) const;
    void finish(Live& run);

    const ServerSetup& setup_;
    const Log& log_;
    std::list<Live> live_;
    Bound run_bound_ = bound_on_runs(open_file_limit());
    KeptResults kept_;
};

} // namespace agtsbx
