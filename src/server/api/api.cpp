#include "server/api/api.h"

#include "base/embedded.h"
#include "base/escape.h"
#include "base/units.h"
#include "os/environment.h"
#include "sandbox/supervisor/signals.h"
#include "server/api/openapi.h"
#include "server/api/run_response.h"
#include "server/server_log.h"

namespace agtsbx {
namespace {

bool fits(std::string_view pattern, const Strings& path) {
    // Each request is held against every route, so most are ruled out without splitting them.
    if (!path.empty() && std::ranges::count(pattern, '/') != std::ssize(path)) {
        return false;
    }
    return std::ranges::equal(
        split(pattern, "/"), path,
        [](const std::string& part, const std::string& given) { return part == "*" || part == given; });
}

/// Takes a step of some work that may be over after it. Work that fails is over too.
bool is_done(const Log& log, const std::function<bool()>& step) {
    try {
        return step();
    } catch (const std::exception& error) {
        log_unless_stuck(log, LogLevel::warning, error.what());
        return true;
    }
}

} // namespace

const Api::Route& Api::route_for(const HttpRequest& request) const {
    using enum Access;
    static constexpr auto routes = std::to_array<Route>({
        {"GET", "/", anyone, &Api::get_file},
        {"GET", "/page.js", anyone, &Api::get_file},
        {"GET", "/text.js", anyone, &Api::get_file},
        {"GET", "/dom.js", anyone, &Api::get_file},
        {"GET", "/views.js", anyone, &Api::get_file},
        {"GET", "/session.js", anyone, &Api::get_file},
        {"GET", "/page.css", anyone, &Api::get_file},
        {"GET", "/openapi.json", anyone, &Api::get_file},
        {"GET", "/health", anyone, &Api::get_health},
        {"GET", "/metrics", anyone, &Api::get_metrics},
        {"GET", "/v1/token", agent, &Api::get_bearer},
        {"POST", "/v1/runs", agent, &Api::post_run},
        {"GET", "/v1/runs", agent, &Api::get_runs, "agent_id limit"},
        {"GET", "/v1/runs/*", agent, &Api::get_run},
        {"DELETE", "/v1/runs/*", agent, &Api::kill_run},
        {"POST", "/v1/runs/*/kill", agent, &Api::kill_run},
        {"POST", "/v1/sandboxes", agent, &Api::post_sandbox},
        {"GET", "/v1/sandboxes", agent, &Api::get_sandboxes, "agent_id"},
        {"GET", "/v1/sandboxes/*", agent, &Api::get_sandbox},
        {"DELETE", "/v1/sandboxes/*", agent, &Api::delete_sandbox},
        {"POST", "/v1/sandboxes/*/commands", agent, &Api::post_command},
        {"GET", "/v1/sandboxes/*/commands", agent, &Api::get_commands},
        {"GET", "/v1/sandboxes/*/commands/*", agent, &Api::get_command},
        {"DELETE", "/v1/sandboxes/*/commands/*", agent, &Api::kill_command},
        {"POST", "/v1/sandboxes/*/commands/*/kill", agent, &Api::kill_command},
        {"GET", "/v1/sandboxes/*/commands/*/logs", agent, &Api::get_logs, "follow offset"},
        {"POST", "/v1/sandboxes/*/commands/*/stdin", agent, &Api::post_input, "close"},
        {"GET", "/v1/sandboxes/*/files", agent, &Api::download_file, "path offset"},
        {"PUT", "/v1/sandboxes/*/files", agent, &Api::upload_file, "path"},
        {"DELETE", "/v1/sandboxes/*/files", agent, &Api::delete_file, "path"},
        {"GET", "/v1/sandboxes/*/files/list", agent, &Api::list_files, "path"},
        {"GET", "/v1/agents", agent, &Api::get_agents},
        {"GET", "/v1/agents/*", agent, &Api::get_agent},
        {"POST", "/v1/agents/*/kill", agent, &Api::kill_agent},
        {"POST", "/v1/agents/*/quarantine", admin, &Api::change_agent},
        {"POST", "/v1/agents/*/release", admin, &Api::change_agent},
        {"GET", "/v1/approvals", agent, &Api::get_approvals},
        {"POST", "/v1/approvals/*/approve", admin, &Api::decide},
        {"POST", "/v1/approvals/*/reject", admin, &Api::decide},
        {"GET", "/v1/audit", agent, &Api::get_audit, "agent_id run_id trace_id type after limit"},
        {"GET", "/v1/events", agent, &Api::get_events, "agent_id run_id trace_id type after"},
    });
    if (setup_.sandboxes_per_agent == 0 && request.path.size() > 1 && request.path[1] == "sandboxes") {
        throw HttpError(404, Reason::not_found,
                        "this server offers no live sandboxes; its operator can start it with --sandboxes N");
    }
    Strings methods;
    for (const Route& route : routes) {
        if (!fits(route.path, request.path)) {
            continue;
        }
        if (route.method == request.method || (request.method == "HEAD" && route.access == anyone)) {
            return route;
        }
        methods.emplace_back(route.method);
    }
    if (methods.empty()) {
        throw HttpError(404, Reason::not_found, "there is no such route; /openapi.json has those that are");
    }
    throw HttpError(405, Reason::wrong_method, "this route takes " + join(methods, " and "));
}

Api::Api(Fd listener, State& state, const ServerSetup& setup, const Log& log)
    : state_(state), setup_(setup), log_(log), registry_(setup, log), metrics_(state),
      server_(std::move(listener), *this) {}

void Api::serve(Milliseconds grace) {
    const SignalWatcher signals;
    Instant kill_time = Instant::max();
    Instant give_up_time = Instant::max();
    Instant next_count = Clock::now();
    bool has_killed = false;
    for (;;) {
        PollSet round;
        const std::size_t live_before = registry_.live_count();
        advance(round);
        if (has_killed && registry_.live_count() < live_before) {
            give_up_time = Clock::now() + time_to_obey_cancellation; // Hundreds of runs take a while to end.
        }
        if (Clock::now() >= give_up_time || (is_draining_ && registry_.live_count() == 0 &&
                                             (has_killed || (exchanges_.empty() && !server_.is_sending())))) {
            return;
        }
        round.on_ready(signals.descriptor(), POLLIN, [&] {
            if (signals.take_ending_signal()) {
                kill_time = Clock::now() + (std::exchange(is_draining_, true) ? Milliseconds(0) : grace);
                log_unless_stuck(log_, LogLevel::info, "stopping, once the runs are over");
            }
        });
        round.at(has_killed ? give_up_time : kill_time, [&] {
            if (!std::exchange(has_killed, true)) {
                give_up_time = Clock::now() + time_to_obey_cancellation;
                registry_.cancel_all();
            }
        });
        round.at(next_count, [&] {
            next_count = Clock::now() + std::chrono::seconds(5);
            sequels_.emplace_back([this](PollSet& /*round*/) {
                metrics_.catch_up();
                return true;
            });
        });
        server_.watch(round);
        registry_.watch(round);
        round.wait();
    }
}

void Api::advance(PollSet& round) {
    if (is_draining_) {
        server_.stop_listening();
        registry_.cancel_unapproved();
    }
    registry_.collect_ended();
    server_.handle_requests();
    sequels_.remove_if([&](const Sequel& sequel) { return is_done(log_, [&] { return sequel(round); }); });
    exchanges_.remove_if([&](const HeldExchange& held) {
        if (is_draining_ && held.exchange->is_endless()) {
            held.exchange->break_off(HttpError(503, Reason::stopping, "the server is stopping"));
        }
        return held.exchange->advance(round);
    });
    advance_streams(round);
}

void Api::check_bounds(const Call& call, const std::string& agent_id) const {
    Load load;
    registry_.add_load(agent_id, load);
    for (const HeldExchange& held : exchanges_) {
        load.jobs.add(held.exchange->descriptors(), held.agent_id == agent_id);
        load.request_bytes.add(held.request_bytes, held.agent_id == agent_id);
    }
    refuse_run_if_busy(run_bound_, load.jobs, load.request_bytes, call.request.body.size());
}

void Api::advance_streams(PollSet& round) {
    for (auto entry = streams_.begin(); entry != streams_.end();) {
        const bool is_over = is_draining_ || is_done(log_, [&] {
                                 entry->second.advance(round);
                                 return !entry->second.is_open();
                             });
        entry = is_over ? streams_.erase(entry) : std::next(entry);
    }
    if (state_watch_ && !streams_.empty()) {
        state_watch_->watch(round, [this] {
            for (auto& [agent_id, stream] : streams_) {
                stream.wake();
            }
        });
    }
}

Bearer Api::authorise(const HttpRequest& request, Access access) const {
    if (access == Access::anyone) {
        return {};
    }
    const Strings words = split(value_of(request.headers, "authorization"));
    const std::optional<Bearer> bearer =
        words.size() == 2 && lowercase(words[0]) == "bearer" ? find_bearer(state_, words[1]) : std::nullopt;
    if (!bearer) {
        throw HttpError(401, Reason::unauthorized,
                        "send `Authorization: Bearer TOKEN`, with a token from `agtsbx token create`");
    }
    if (access == Access::admin && !bearer->is_admin) {
        throw HttpError(403, Reason::not_admin, "this takes an operator's token");
    }
    return *bearer;
}

Screening Api::screen(const HttpRequest& request) {
    const Route& route = route_for(request);
    const Bearer bearer = authorise(request, route.access);
    const std::string length = value_of(request.headers, "content-length");
    if (route.method == "GET" &&
        (request.headers.contains("transfer-encoding") || (!length.empty() && length != "0"))) {
        throw InputError("this route takes no body");
    }
    for (const auto& [name, value] : request.query) {
        if (route.access != Access::anyone && !contains(split(route.parameters), name)) {
            throw InputError("this route has no parameter {}", quote(name));
        }
    }
    return {bearer.agent_id, route.answer == &Api::upload_file};
}

void Api::handle(const HttpRequest& request, const Reply& reply) {
    if (is_draining_) {
        throw HttpError(503, Reason::stopping, "the server is stopping");
    }
    const Route& route = route_for(request);
    constexpr std::size_t id_part = 2;
    (this->*route.answer)({request, reply, authorise(request, route.access),
                           request.path.size() > id_part ? request.path[id_part] : ""});
}

void Api::get_health(const Call& call) {
    std::ignore = last_seq(state_.database()); // No agent's run starts without the database.
    call.reply.send(json_response({{"status", "ok"}}));
}

void Api::get_metrics(const Call& call) {
    metrics_.catch_up();
    call.reply.send({200,
                     share(metrics_.page(server_.responses_by_status())),
                     {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}});
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the routes' table holds members.
void Api::get_file(const Call& call) {
    const std::string name = call.request.path.empty() ? "page.html" : call.request.path.front();
    const Environment types = {{"html", "text/html; charset=utf-8"},
                               {"js", "text/javascript"},
                               {"css", "text/css"},
                               {"json", "application/json"}};
    call.reply.send(
        {200,
         share(name == "openapi.json" ? openapi_document().dump(2) + "\n" : std::string(embedded_file(name))),
         {{"Content-Type", types.at(split(name, ".").back())},
          // With this the browser itself refuses to take any text for markup.
          {"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
           "data:; base-uri 'none'; "
           "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"}}});
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): as above.
void Api::get_bearer(const Call& call) {
    call.reply.send(json_response({{"token_id", call.bearer.token_id},
                                   {"agent_id", call.bearer.agent_id},
                                   {"admin", call.bearer.is_admin}}));
}

EventFilter Api::filter_for(const Call& call) {
    const auto& query = call.request.query;
    EventFilter filter{split(value_of(query, "type"), ","), value_of(query, "agent_id"),
                       value_of(query, "run_id"), value_of(query, "trace_id")};
    if (!filter.agent_id.empty() && !call.bearer.may_see(filter.agent_id)) {
        throw HttpError(403, Reason::not_admin, "an agent sees only what is its own");
    }
    filter.agent_id = call.bearer.is_admin ? filter.agent_id : call.bearer.agent_id;
    return filter;
}

std::size_t Api::limit_for(const Call& call) {
    constexpr std::uint64_t most = 1000;
    const std::optional<std::uint64_t> limit =
        call.request.query.contains("limit") ? to_unsigned(call.request.query.at("limit")) : 100;
    if (!limit || *limit == 0 || *limit > most) {
        throw InputError("limit has to be from 1 to {}", most);
    }
    return *limit;
}

Json Api::optional_body(const Call& call) {
    return trim(call.request.body).empty()
               ? Json::object()
               : at_place("the body", [&] { return parse_json(call.request.body); });
}

std::optional<std::string> Api::reason_in(const Call& call) {
    const Json body = optional_body(call);
    expect_keys(body, "reason");
    const std::optional<std::string> reason = text_at(body, "reason");
    return reason ? std::optional(parse_remark(*reason)) : std::nullopt;
}

} // namespace agtsbx
