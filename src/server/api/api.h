#pragma once

#include "control/control_messages.h"
#include "govern/admission/tokens.h"
#include "govern/state_watch.h"
#include "server/api/event_stream.h"
#include "server/api/metrics.h"
#include "server/api/run_registry.h"
#include "server/live/exchange.h"

namespace agtsbx {

/// The routes of openapi.json.
class Api final : public HttpService {
public:
    Api(Fd listener, State& state, const ServerSetup& setup, const Log& log);

    /// Returns once a signal has said to end, and the runs are over. After `grace`, or a second signal, they
    /// are killed.
    void serve(Milliseconds grace);

    [[nodiscard]] Screening screen(const HttpRequest& request) override;
    void handle(const HttpRequest& request, const Reply& reply) override;

private:
    /// One request on its way through a route.
    struct Call {
        const HttpRequest& request;
        const Reply& reply;
        Bearer bearer;
        std::string id; ///< The first part of the path that varies.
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

    /// An exchange, and what it counts against its agent's bounds.
    struct HeldExchange {
        std::string agent_id;
        std::size_t request_bytes = 0;
        std::unique_ptr<Exchange> exchange;
    };

    [[nodiscard]] const Route& route_for(const HttpRequest& request) const;
    [[nodiscard]] Bearer authorise(const HttpRequest& request, Access access) const;
    void advance(PollSet& round);
    void advance_streams(PollSet& round);
    /// Throws HttpError if the agent may not add a run or an exchange for this request.
    void check_bounds(const Call& call, const std::string& agent_id) const;
    // api.cpp
    void get_health(const Call& call);
    void get_metrics(const Call& call);
    void get_file(const Call& call);
    void get_bearer(const Call& call);
    // api_runs.cpp
    void post_run(const Call& call);
    /// The agent that a submission is for.
    [[nodiscard]] static std::string agent_for(const Call& call, const std::optional<std::string>& named);
    void get_runs(const Call& call);
    void get_run(const Call& call);
    void kill_run(const Call& call);
    void kill_agent(const Call& call);
    void kill(const Call& call, const std::vector<LiveRun>& runs);
    [[nodiscard]] std::optional<KeptResults::Entry> visible_result(const Call& call) const;
    [[nodiscard]] Json visible_run(const Call& call) const;
    // api_sandboxes.cpp
    void post_sandbox(const Call& call);
    void get_sandboxes(const Call& call);
    void get_sandbox(const Call& call);
    void delete_sandbox(const Call& call);
    void post_command(const Call& call);
    void get_commands(const Call& call);
    void get_command(const Call& call);
    void get_logs(const Call& call);
    void post_input(const Call& call);
    void kill_command(const Call& call);
    void download_file(const Call& call);
    void upload_file(const Call& call);
    void delete_file(const Call& call);
    void list_files(const Call& call);
    [[nodiscard]] SandboxRecord visible_sandbox(const Call& call) const;
    [[nodiscard]] Json shown_sandbox(const SandboxRecord& sandbox) const;
    /// Throws HttpError unless the sandbox is the bearer's and ready.
    [[nodiscard]] ExchangeParties parties_of(const Call& call) const;
    /// The same, and the agent has to be within its bounds.
    [[nodiscard]] ExchangeParties bounded_parties_of(const Call& call) const;
    void hold(const Call& call, std::unique_ptr<Exchange> exchange);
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
    /// An empty body is an empty object.
    [[nodiscard]] static Json optional_body(const Call& call);
    /// The "reason" in a body that may be empty.
    [[nodiscard]] static std::optional<std::string> reason_in(const Call& call);

    State& state_;
    const ServerSetup& setup_;
    const Log& log_;
    Bound run_bound_ = bound_on_runs(open_file_limit());
    RunRegistry registry_;
    Metrics metrics_;
    HttpServer server_;
    std::multimap<std::string, EventStream> streams_; ///< By the agent of their token.
    std::optional<StateWatch> state_watch_;           ///< From the first stream on.
    std::list<Sequel> sequels_;
    std::list<HeldExchange> exchanges_;
    bool is_draining_ = false;
};

} // namespace agtsbx
