#pragma once

#include "govern/state.h"
#include "server/http_server.h"
#include "server/runner.h"

#include <deque>

namespace agtsbx {

/// The runs that this server has started, and the results of the latest.
class RunBoard {
public:
    RunBoard(const ServerSetup& setup, const Log& log) : setup_(setup), log_(log) {}

    /// Answers with the result. If the client does not wait, or a person has to approve, it answers with 202
    /// once the run is admitted. Until then, the run ends when the client goes. Throws HttpError if it is
    /// full.
    void start(const RunOrder& order, bool waits, const Reply& reply);

    void watch(PollSet& round);
    /// After each round: sends the answers that are due.
    void settle();

    void cancel_all();
    void cancel_unapproved();
    [[nodiscard]] bool is_empty() const { return live_.empty(); }
    [[nodiscard]] bool is_live(const std::string& run_id) const;

    /// A live run's state, or a kept result.
    [[nodiscard]] std::optional<Json> find(const std::string& run_id) const;

private:
    struct Live {
        Live(const ServerSetup& setup, const RunOrder& order, bool client_waits, Reply client)
            : run_id(order.run_id), agent_id(order.agent_id.value_or("")), waits(client_waits),
              reply(std::move(client)), runner(setup, order) {}

        [[nodiscard]] Json progress() const;

        std::string run_id;
        std::string agent_id;
        bool waits;
        std::optional<Reply> reply; ///< Nothing once it has been answered with 202.
        Runner runner;
    };

    void conclude(const Live& run, Json result);

    const ServerSetup& setup_;
    const Log& log_;
    std::list<Live> live_;
    std::deque<std::pair<std::string, std::string>> kept_; ///< Each run's id and result, the oldest first.
    std::size_t kept_bytes_ = 0;
};

} // namespace agtsbx
