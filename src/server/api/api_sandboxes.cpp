// The routes of live sandboxes, and of the commands and files in them.

#include "base/random.h"
#include "os/environment.h"
#include "run/live_start.h"
#include "server/api/api.h"
#include "server/live/command_exchanges.h"
#include "server/live/file_exchanges.h"
#include "server/live/sandbox_json.h"
#include "server/submission.h"

namespace agtsbx {
namespace {

bool flag_parameter(const HttpRequest& request, const std::string& name) {
    return request.query.contains(name) &&
           at_place(name, [&] { return parse_choice(request.query.at(name), "false true") == 1; });
}

std::uint64_t offset_parameter(const HttpRequest& request) {
    const std::optional<std::uint64_t> offset =
        request.query.contains("offset") ? to_unsigned(request.query.at("offset")) : 0;
    if (!offset || *offset > INT64_MAX) {
        throw InputError("offset has to be a number of bytes");
    }
    return *offset;
}

std::string path_parameter(const HttpRequest& request) {
    std::string path = value_of(request.query, "path");
    if (path.empty() || contains(path, '\0')) {
        throw InputError("give the parameter path, such as ?path=/tmp/out.png; it cannot hold a NUL");
    }
    return path;
}

std::string command_id_in(const HttpRequest& request) {
    const std::optional<std::uint64_t> number = to_unsigned(request.path.at(4));
    if (!number) {
        throw HttpError(404, Reason::not_found,
                        "there is no such command; the route takes the number after the slash in its id");
    }
    return command_id_of(request.path.at(2), *number);
}

void refuse_body(const HttpRequest& request) {
    if (const std::string_view body = trim(request.body); !body.empty() && body != "{}") {
        throw InputError("this route takes no body");
    }
}

HttpResponse plain_success(const Packet& /*done*/) {
    return json_response({{"ok", true}});
}

} // namespace

/// Names are shared by all agents and the operator, so a client cannot choose one.
void Api::post_sandbox(const Call& call) {
    Json body = optional_body(call);
    const std::string agent_id = agent_for(call, parse_sandbox_submission(body).agent_id);
    Strings names = registry_.sandboxes_starting(agent_id); // These may have no record yet.
    for (const SandboxRecord& sandbox : list_sandboxes(setup_.state_folder)) {
        if (sandbox.is_served && sandbox.agent_id == agent_id) {
            add_once(names, sandbox.name);
        }
    }
    if (names.size() >= setup_.sandboxes_per_agent) {
        throw HttpError(429, Reason::busy,
                        fmt::format("the limit on an agent's live sandboxes is {}; delete one first",
                                    setup_.sandboxes_per_agent));
    }
    check_bounds(call, agent_id);
    registry_.start({random_id(), agent_id, std::move(body), value_of(call.request.headers, "traceparent"),
                     new_sandbox_name()},
                    call.request.body.size(), true, call.reply);
}

Json Api::shown_sandbox(const SandboxRecord& sandbox) const {
    Json shown = sandbox_json(sandbox);
    const std::optional<Json> progress =
        sandbox.is_ready ? std::nullopt : registry_.progress_of(sandbox.run_id);
    if (progress && progress->at("state") != "running") { // A run is admitted before its sandbox is ready.
        shown["state"] = progress->at("state");
    }
    return shown;
}

void Api::get_sandboxes(const Call& call) {
    const std::string agent_id = filter_for(call).agent_id;
    Json shown = Json::array();
    for (const SandboxRecord& sandbox : list_sandboxes(setup_.state_folder)) {
        if (sandbox.is_served && (agent_id.empty() || sandbox.agent_id == agent_id)) {
            shown.push_back(shown_sandbox(sandbox));
        }
    }
    call.reply.send(json_response({{"sandboxes", shown}}));
}

/// Another agent's sandbox, or one from the command line, is as unknown as one that never was.
SandboxRecord Api::visible_sandbox(const Call& call) const {
    std::optional<SandboxRecord> sandbox;
    try {
        sandbox = find_sandbox(setup_.state_folder, call.id);
    } catch (const InputError&) {
        sandbox.reset(); // No sandbox can have that name.
    } catch (const Refusal& other_version) {
        throw HttpError(409, other_version.reason(), other_version.what());
    }
    if (!sandbox || !sandbox->is_served || !call.bearer.may_see(sandbox->agent_id)) {
        throw HttpError(404, Reason::no_sandbox,
                        "there is no such sandbox: it was never created, or has stopped");
    }
    return std::move(*sandbox);
}

void Api::get_sandbox(const Call& call) {
    call.reply.send(json_response(shown_sandbox(visible_sandbox(call))));
}

void Api::delete_sandbox(const Call& call) {
    refuse_body(call.request);
    const SandboxRecord sandbox = visible_sandbox(call);
    if (!sandbox.is_ready) {
        // It has no socket yet, so it is ended as any run is.
        kill(call, LiveRun::find(setup_.state_folder, {sandbox.run_id}));
        return;
    }
    hold(call,
         simple_exchange({setup_.state_folder, sandbox, call.reply}, stop_request(), [](const Packet& done) {
             return json_text_response(share(require_command_end(done).json));
         }));
}

ExchangeParties Api::parties_of(const Call& call) const {
    SandboxRecord sandbox = visible_sandbox(call);
    if (!sandbox.is_ready) {
        throw HttpError(409, Reason::not_running,
                        "the sandbox has not started yet; its state says what it waits for");
    }
    return {setup_.state_folder, std::move(sandbox), call.reply};
}

ExchangeParties Api::bounded_parties_of(const Call& call) const {
    check_bounds(call, call.bearer.agent_id);
    return parties_of(call);
}

void Api::hold(const Call& call, std::unique_ptr<Exchange> exchange) {
    exchanges_.push_back({call.bearer.agent_id, call.request.body.size(), std::move(exchange)});
}

void Api::post_command(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    hold(call, command_exchange(parties, parse_command_submission(optional_body(call))));
}

void Api::get_commands(const Call& call) {
    hold(call, simple_exchange(bounded_parties_of(call), list_request(), [](const Packet& done) {
             return json_text_response(share(fmt::format("{{\"commands\":{}}}\n", trim(done.text("value")))));
         }));
}

void Api::get_command(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    hold(call, command_state_exchange(parties, command_id_in(call.request)));
}

void Api::get_logs(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    const auto check_token = [this, request = call.request] {
        std::ignore = authorise(request, Access::agent);
    };
    hold(call, logs_exchange(parties, {command_id_in(call.request), flag_parameter(call.request, "follow"),
                                       offset_parameter(call.request), check_token}));
}

void Api::post_input(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    const bool closes = flag_parameter(call.request, "close");
    hold(call, simple_exchange(parties, input_request(command_id_in(call.request), call.request.body, closes),
                               plain_success));
}

/// An agent that is at its bounds has to be able to get below them, so they are not checked.
void Api::kill_command(const Call& call) {
    refuse_body(call.request);
    const ExchangeParties parties = parties_of(call);
    hold(call, simple_exchange(parties, kill_request(command_id_in(call.request)), plain_success));
}

void Api::download_file(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    hold(call, download_exchange(parties, path_parameter(call.request), offset_parameter(call.request)));
}

void Api::upload_file(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    hold(call, upload_exchange(parties, path_parameter(call.request),
                               std::stoull(call.request.headers.at("content-length"))));
}

void Api::delete_file(const Call& call) {
    refuse_body(call.request);
    const ExchangeParties parties = bounded_parties_of(call);
    hold(call, removal_exchange(parties, path_parameter(call.request)));
}

void Api::list_files(const Call& call) {
    const ExchangeParties parties = bounded_parties_of(call);
    hold(call, listing_exchange(parties, path_parameter(call.request)));
}

} // namespace agtsbx
