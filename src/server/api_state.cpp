// The routes for agents, approvals and the audit trail.

#include "base/environment.h"
#include "govern/agents.h"
#include "govern/notify.h"
#include "govern/views.h"
#include "server/api.h"
#include "server/history.h"

namespace agtsbx {
namespace {

std::optional<std::int64_t> position_in(const std::string& text) {
    const std::optional<std::uint64_t> number = to_unsigned(text);
    if (!text.empty() && (!number || *number > INT64_MAX / 2)) {
        throw InputError("after and Last-Event-ID take an event's seq");
    }
    return number ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

/// Closes its stream when it goes.
class Subscription {
public:
    Subscription(Reply reply, int& count) : reply_(std::move(reply)), count_(++count) {}
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription() {
        --count_;
        reply_.end_stream();
    }

    [[nodiscard]] bool is_open() const { return reply_.is_awaited(); }
    [[nodiscard]] bool is_due() const { return Clock::now() >= next_look_ && reply_.has_room(); }

    void send(const Strings& lines) {
        std::string text;
        for (const std::string& line : lines) {
            text += fmt::format("id: {}\ndata: {}\n\n", head_of(line).value_or(Head()).seq, line);
        }
        next_look_ = Clock::now() + Milliseconds(text.empty() ? 100 : 20);
        // A comment now and then keeps a proxy from closing it.
        if (!text.empty() || Clock::now() - last_sent_ > std::chrono::seconds(15)) {
            reply_.stream(text.empty() ? ":\n\n" : text);
            last_sent_ = Clock::now();
        }
    }

private:
    Reply reply_;
    int& count_;
    Instant next_look_;
    Instant last_sent_ = Clock::now();
};

} // namespace

void Api::get_agents(const Call& call) {
    Json agents = Json::array();
    for (const std::string& id : call.bearer.is_admin ? agent_ids(state_) : Strings{call.bearer.agent_id}) {
        agents.push_back(json_of(read_agent(state_, id), state_));
    }
    call.reply.send(json_response({{"agents", agents}}));
}

void Api::get_agent(const Call& call) {
    if (!call.bearer.may_see(call.id)) {
        throw HttpError(403, "not_admin", "an agent sees only what is its own");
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
        sequels_.emplace_back([&rules, line, deadline, notifier = std::shared_ptr<HostProgram>()]() mutable {
            notifier = notifier || rules.command.empty() ? notifier : start_notifier(line, rules);
            const std::optional<int> status = notifier ? notifier->wait(Clock::now()) : 0;
            if (status ? *status != 0 : Clock::now() > deadline) {
                throw Error("host_error", "notify.command failed, or took longer than notify.timeout");
            }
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
    } else if (contains(agent_ids(state_), id)) {
        state_.change([&] { release(state_, id); });
    } else {
        throw HttpError(404, "not_found", "there is no such agent");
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
        throw HttpError(404, "not_pending", "no such run is waiting for approval");
    }
    call.reply.send(json_response({{"ok", true}, {"run_id", call.id}, {"verdict", word_for(verdict)}}));
}

void Api::get_audit(const Call& call) {
    Json events = Json::array();
    std::optional<std::int64_t> after = position_in(value_of(call.request.query, "after"));
    if (after) {
        std::ranges::transform(events_after(state_, filter_for(call), *after, limit_for(call)),
                               std::back_inserter(events), parse_event);
    } else {
        after = last_seq(state_.database());
        events = latest_events(state_, filter_for(call), limit_for(call));
        after = events.empty() ? *after : std::max(*after, events.back().value("seq", *after));
    }
    call.reply.send(json_response({{"events", events}, {"next_after", *after}}));
}

void Api::get_events(const Call& call) {
    constexpr int most_streams = 16;
    constexpr std::size_t most_at_once = 200;
    const EventFilter filter = filter_for(call);
    const std::string resumed = value_of(call.request.headers, "last-event-id");
    std::int64_t after = position_in(resumed.empty() ? value_of(call.request.query, "after") : resumed)
                             .value_or(last_seq(state_.database()));
    int& count = streams_by_agent_[call.bearer.agent_id];
    if (count >= most_streams) {
        throw HttpError(429, "busy", fmt::format("an agent may have {} streams open", most_streams));
    }
    call.reply.begin_stream({200, ":\n\n", {{"Content-Type", "text/event-stream"}}});
    sequels_.emplace_back([this, filter, after, request = call.request,
                           stream = std::make_shared<Subscription>(call.reply, count)]() mutable {
        if (stream->is_due()) {
            std::ignore = authorise(request, Access::agent); // The token may have been revoked.
            stream->send(events_after(state_, filter, after, most_at_once));
        }
        return !stream->is_open() || is_draining_;
    });
}

} // namespace agtsbx
