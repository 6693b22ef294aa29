// The routes for agents, approvals and the audit trail.

#include "govern/records/notify.h"
#include "govern/trust/agents.h"
#include "govern/views.h"
#include "os/environment.h"
#include "server/api/api.h"
#include "server/api/history.h"

namespace agtsbx {
namespace {

std::optional<std::int64_t> position_in(const std::string& text) {
    const std::optional<std::uint64_t> number = to_unsigned(text);
    if (!text.empty() && (!number || *number > INT64_MAX / 2)) {
        throw InputError("after and Last-Event-ID take an event's seq");
    }
    return number ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

} // namespace

void Api::get_agents(const Call& call) {
    const Json agents = json_of(call.bearer.is_admin ? list_agents(state_)
                                                     : std::vector{read_agent(state_, call.bearer.agent_id)},
                                state_);
    call.reply.send(json_response({{"agents", agents}}));
}

void Api::get_agent(const Call& call) {
    if (!call.bearer.may_see(call.id)) {
        throw HttpError(403, Reason::not_admin, "an agent sees only what is its own");
    }
    constexpr std::size_t most_changes = 200;
    Json agent = json_of(read_agent(state_, parse_agent_id(call.id)), state_);
    agent["history"] = latest_events(state_, {{"trust_changed"}, call.id}, most_changes);
    call.reply.send(json_response(agent));
}

void Api::send_alerts_meanwhile() {
    const AlertRules& rules = state_.config().alerts;
    for (const std::string& line : state_.take_alerts()) {
        const Instant deadline = Clock::now() + Milliseconds(rules.command_timeout_ms);
        sequels_.emplace_back([&rules, line, deadline,
                               notifier = std::shared_ptr<HostProgram>()](PollSet& round) mutable {
            notifier = notifier || rules.command.empty() ? notifier : start_notifier(line, rules);
            const std::optional<int> status = notifier ? notifier->wait(Clock::now()) : 0;
            if (status ? *status != 0 : Clock::now() > deadline) {
                throw Error(Reason::host_error, "notify.command failed, or took longer than notify.timeout");
            }
            round.at(Clock::now() + Milliseconds(50), [] {});
            return status.has_value();
        });
    }
}

void Api::change_agent(const Call& call) {
    const std::string id = parse_agent_id(call.id);
    const std::optional<std::string> reason = reason_in(call);
    if (call.request.path.back() == "quarantine") {
        const Milliseconds grace(state_.config().quarantine.grace_ms);
        state_.change(
            [&] { quarantine(state_, {id}, reason.value_or("by " + call.bearer.agent_id), grace); });
        send_alerts_meanwhile();
    } else if (reason) {
        throw InputError("a release takes no reason");
    } else if (is_enrolled(state_, id)) {
        state_.change([&] { release(state_, id); });
    } else {
        throw HttpError(404, Reason::not_found, "there is no such agent");
    }
    call.reply.send(json_response(json_of(read_agent(state_, id), state_)));
}

void Api::get_approvals(const Call& call) {
    Json approvals = Json::array();
    for (const PendingApproval& pending : pending_approvals(state_)) {
        if (call.bearer.may_see(pending.run.subject.agent_id)) {
            approvals.push_back(json_of(pending));
        }
    }
    call.reply.send(json_response({{"approvals", approvals}}));
}

void Api::decide(const Call& call) {
    const Verdict verdict = call.request.path.back() == "approve" ? Verdict::approved : Verdict::rejected;
    const std::string reason = reason_in(call).value_or("");
    bool is_decided = false;
    state_.change([&] {
        for (const PendingApproval& pending : pending_approvals(state_)) {
            if (pending.run.subject.run_id == call.id) {
                is_decided = decide_approval(state_, pending.run.subject, verdict,
                                             "token of " + call.bearer.agent_id, reason);
            }
        }
    });
    if (!is_decided) {
        throw HttpError(404, Reason::not_pending, "no such run is waiting for approval");
    }
    call.reply.send(json_response({{"ok", true}, {"run_id", call.id}, {"verdict", word_for(verdict)}}));
}

void Api::get_audit(const Call& call) {
    Json events = Json::array();
    std::optional<std::int64_t> after = position_in(value_of(call.request.query, "after"));
    if (after) {
        std::ranges::transform(events_after(state_, filter_for(call), *after, {.events = limit_for(call)}),
                               std::back_inserter(events), parse_event);
    } else {
        after = last_seq(state_.database());
        events = latest_events(state_, filter_for(call), limit_for(call));
        after = events.empty() ? *after : std::max(*after, events.back().value("seq", *after));
    }
    call.reply.send(json_response({{"events", events}, {"next_after", *after}}));
}

void Api::get_events(const Call& call) {
    const EventFilter filter = filter_for(call);
    const std::string resumed = value_of(call.request.headers, "last-event-id");
    const std::int64_t after = position_in(resumed.empty() ? value_of(call.request.query, "after") : resumed)
                                   .value_or(last_seq(state_.database()));
    const auto [first, last] = streams_.equal_range(call.bearer.agent_id);
    if (std::count_if(first, last, [](const auto& entry) { return entry.second.is_open(); }) >=
        streams_per_agent) {
        throw HttpError(429, Reason::busy,
                        fmt::format("an agent may have {} streams open", streams_per_agent));
    }
    if (!state_watch_) {
        state_watch_.emplace(state_.folder());
    }
    const auto check_token = [this, request = call.request] {
        std::ignore = authorise(request, Access::agent);
    };
    streams_.emplace(std::piecewise_construct, std::forward_as_tuple(call.bearer.agent_id),
                     std::forward_as_tuple(state_, call.reply, filter, after, check_token));
}

} // namespace agtsbx
