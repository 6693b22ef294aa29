#include "server/mcp/live/live_call.h"

namespace agtsbx {

LiveCall::LiveCall(KeptSandbox& kept, std::list<LiveCall*>& calls, LiveWork work)
    : kept_(kept), calls_(calls), work_(std::move(work)) {
    calls_.push_back(this);
}

void LiveCall::advance(bool has_room) {
    try {
        if (!is_over() && !sandbox_ && has_room && !is_queued()) {
            begin();
        }
        while (!is_over() && is_step_due()) {
            may_begin_again_ = may_begin_again_ && exchange_->command_id.empty();
            const Exchange exchange = std::exchange(exchange_, {});
            std::exchange(next_, {})(exchange);
        }
    } catch (const Error& error) {
        // The sandbox may have ended just as the call came. Nothing has run then, so a new one can take it.
        const bool has_ended = error.reason() == Reason::no_sandbox || error.reason() == Reason::init_lost;
        if (has_ended && sandbox_ && std::exchange(may_begin_again_, false)) {
            kept_.give_up_on(*sandbox_);
            sandbox_.reset();
            start_.reset();
            advance(true);
        } else {
            finish(tool_error(error.what()));
        }
    }
}

bool LiveCall::is_queued() const {
    return std::any_of(calls_.begin(), std::ranges::find(calls_, this), [this](const LiveCall* earlier) {
        const std::string& queue = earlier->work_.queue;
        return !earlier->is_over() && !queue.empty() && (queue == work_.queue || queue == file_queue);
    });
}

void LiveCall::begin() {
    if (start_ && !start_->is_over()) {
        return;
    }
    if (start_ && !start_->failure().empty()) {
        throw Refusal(Reason::refused,
                      "The sandbox could not start: {}. Only the user can change its options.",
                      start_->failure());
    }
    sandbox_ = kept_.find();
    if (sandbox_) {
        work_.first_step(*this);
    } else if (start_) {
        throw Refusal(Reason::no_sandbox, "The sandbox ended as soon as it had started.");
    } else {
        start_ = kept_.start();
    }
}

Instant LiveCall::deadline() const {
    return patience_.needs_handle && exchange_->command_id.empty() ? Instant::max() : patience_.deadline;
}

bool LiveCall::is_step_due() const {
    return exchange_ && (exchange_->call.is_over() || Clock::now() >= deadline() ||
                         (patience_.most_output && !exchange_->output.is_whole()));
}

void LiveCall::watch(PollSet& round, bool /*has_room*/) {
    if (is_over()) {
        round.at(Clock::now(), [] {});
    } else if (exchange_) {
        exchange_->watch(round);
        round.at(deadline(), [] {});
    }
}

std::string LiveCall::progress() const {
    return exchange_ ? exchange_->output.last_line() : start_ ? start_->state() : "queued";
}

Json LiveCall::take_result() {
    Json result = std::move(result_.value());
    if (sandbox_ && kept_.take_replacement()) {
        notices_.insert(0, "The earlier sandbox has ended, and this call ran in a new one. Its processes, "
                           "variables and files in /tmp are gone.\n");
    }
    if (!notices_.empty()) {
        result["content"].insert(result["content"].begin(), tool_text(notices_)["content"].front());
    }
    return result;
}

void LiveCall::send(Packet request, const Patience& patience, Step next) {
    wait_for(std::make_shared<SandboxExchange>(kept_.state_folder(), sandbox(), std::move(request),
                                               patience.most_output),
             patience, std::move(next));
}

void LiveCall::wait_for(Exchange exchange, const Patience& patience, Step next) {
    exchange_ = std::move(exchange);
    patience_ = patience;
    next_ = std::move(next);
}

void LiveCall::finish(Json result) {
    if (!result_) {
        result_ = std::move(result);
    }
}

} // namespace agtsbx
