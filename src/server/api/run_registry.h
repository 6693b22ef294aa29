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
    /// once the run is admitted. Until then, the run ends when the client goes. A live sandbox is answered
    /// with 201 once it is ready, and is no longer this registry's from then on.
    void start(const RunnerRequest& request, std::size_t request_bytes, bool waits, const Reply& reply);

    /// Adds the runs under way, as that agent's bounds count them.
    void add_load(const std::string& agent_id, Load& load) const;
    /// The names of the agent's live sandboxes that are being started.
    [[nodiscard]] Strings sandboxes_starting(const std::string& agent_id) const;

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
            : run_id(request.run_id), agent_id(request.agent_id.value_or("")),
              sandbox_name(request.sandbox_name), request_bytes(bytes), waits(client_waits),
              reply(std::move(client)), runner(setup, request) {}

        [[nodiscard]] Json progress() const;

        std::string run_id;
        std::string agent_id;
        std::string sandbox_name; ///< Empty for a single run.
        std::size_t request_bytes;
        bool waits;
        std::optional<Reply> reply; ///< Nothing once it has been answered with 202.
        bool is_abandoned = false;  ///< The client left before any answer.
        Runner runner;
    };

    void finish(Live& run);
    void hand_over_sandbox(const Live& run, RunnerAnswer answer) const;

    const ServerSetup& setup_;
    const Log& log_;
    std::list<Live> live_;
    KeptResults kept_;
};

} // namespace agtsbx
