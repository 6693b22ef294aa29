#pragma once

#include "control/control_messages.h"
#include "govern/admission/tokens.h"
#include "govern/state_watch.h"
#include "server/api/event_stream.h"
#include "server/api/metrics.h"
#include "server/api/run_registry.h"

namespace agtsbx {

/// The routes of openapi.json.
class Api final : public HttpService {
public:
    Api(Fd listener, State& state, const ServerSetup& setup, const Log& log);

    /// Returns once a signal has said to end, and the runs are over. After `grace`, or a second signal, they
    /// are killed.
    void serve(Milliseconds grace);

    [[nodiscard]] std::string screen(const HttpRequest& request) override;
    void handle(const HttpRequest& request, const Reply& reply) override;

private:
    /// One request on its way through a route.
    struct Call {
        const HttpRequest& request;
        const Reply& reply;
        Bearer bearer;
        std::string id; ///< The part of the path that varies.
    };
    enum class Access { anyone, agent, admin };
    struct Route {
        std::string_view method;
        std::string_view path;
        Access access;
        void (Api::*answer)(const Call&);
        std::string_view parameters = {};
    };
    /// An answer that takes several rounds. It is asked before each, until it returns true, and adds what it
    /// is waiting for.
    using Sequel = std::function<bool(PollSet&)>;

    [[nodiscard]] static const Route& route_for(const HttpRequest& request);
    [[nodiscard]] Bearer authorise(const HttpRequest& request, Access access) const;
    void advance(PollSet& round);
    void advance_streams(PollSet& round);

    // api.cpp
    void get_health(const Call& call);
    void get_metrics(const Call& call);
    void get_file(const Call& call);
    void get_bearer(const Call& call);
    // api_runs.cpp
    void post_run(const Call& call);
    void get_runs(const Call& call);
    void get_run(const Call& call);
    void kill_run(const Call& call);
    void kill_agent(const Call& call);
    void kill(const Call& call, const std::vector<LiveRun>& runs);
    [[nodiscard]] std::optional<KeptResults::Entry> visible_result(const Call& call) const;
    [[nodiscard]] Json visible_run(const Call& call) const;
    // api_state.cpp
    void get_agents(const Call& call);
    void get_agent(const Call& call);
    void change_agent(const Call& call);
    void send_alerts_meanwhile();
    void get_approvals(const Call& call);
    void decide(const Call& call);
    void get_audit(const Call& call);
    void get_events(const Call& call);

    /// The events that the query asks for, of those that the bearer may see.
    [[nodiscard]] static EventFilter filter_for(const Call& call);
    [[nodiscard]] static std::size_t limit_for(const Call& call);
    /// The "reason" in a body that may be empty.
    [[nodiscard]] static std::optional<std::string> reason_in(const Call& call);

    State& state_;
    const Log& log_;
    RunRegistry registry_;
    Metrics metrics_;
    HttpServer server_;
    std::multimap<std::string, EventStream> streams_; ///< By the agent of their token.
    std::optional<StateWatch> state_watch_;           ///< From the first stream on.
    std::list<Sequel> sequels_;
    bool is_draining_ = false;
};

} // namespace agtsbx
