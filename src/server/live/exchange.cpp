#include "server/live/exchange.h"

#include "server/api/run_response.h"

namespace agtsbx {
namespace {

class SimpleExchange final : public Exchange {
public:
    SimpleExchange(const ExchangeParties& parties, Packet request,
                   std::function<HttpResponse(const Packet&)> respond)
        : Exchange(parties, std::move(request)), respond_(std::move(respond)) {}

private:
    void finish(const Packet& done) override { reply().send(respond_(done)); }

    std::function<HttpResponse(const Packet&)> respond_;
};

std::optional<unsigned> sandbox_status_for(Reason reason) {
    switch (reason) {
    case Reason::no_sandbox:
    case Reason::not_found: return 404;
    case Reason::not_running:
    case Reason::init_lost:
    case Reason::other_version: return 409;
    case Reason::busy: return 429;
    default: return std::nullopt;
    }
}

} // namespace

Exchange::Exchange(const ExchangeParties& parties, Packet request) : reply_(parties.reply) {
    try {
        call_.emplace(parties.state_folder, parties.sandbox, std::move(request));
    } catch (const Error& error) {
        reply_.send(sandbox_error_response(error));
    }
}

bool Exchange::advance(PollSet& round) {
    if (call_ && call_->is_over()) {
        conclude();
    }
    if (!call_ || !reply_.is_awaited()) {
        return true;
    }
    watch_more(round);
    // A result can have many megabytes. Passing it on at once keeps the server from holding many.
    call_->watch(
        round, [this](const Packet& packet) { guarded([&] { take(packet); }); }, reply_.has_room(),
        [this] { conclude(); });
    return false;
}

void Exchange::break_off(const Error& error) {
    fail(error_response(error));
    call_.reset();
}

void Exchange::conclude() {
    guarded([this] { finish(call_->answer()); });
    call_.reset();
}

void Exchange::guarded(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        fail(sandbox_error_response(error));
    } catch (const std::exception& error) {
        fail(error_response(Error(Reason::host_error, error.what())));
    }
}

void Exchange::stream(std::string_view content_type, std::string bytes) {
    if (!std::exchange(is_streaming_, true)) {
        reply_.begin_chunks({200, {}, {{"Content-Type", std::string(content_type)}}});
    }
    reply_.stream(std::move(bytes));
}

std::unique_ptr<Exchange> simple_exchange(const ExchangeParties& parties, Packet request,
                                          std::function<HttpResponse(const Packet&)> respond) {
    return std::make_unique<SimpleExchange>(parties, std::move(request), std::move(respond));
}

HttpResponse sandbox_error_response(const Error& error) {
    const std::optional<unsigned> status = sandbox_status_for(error.reason());
    return status ? error_response(HttpError(*status, error.reason(), error.what())) : error_response(error);
}

std::optional<HttpResponse> refusal_in(const CommandEnd& end) {
    if (!was_not_run(end.ending.outcome, end.ending.exit_code)) {
        return std::nullopt;
    }
    // The result repeats the command, so it may be too long to parse while other clients wait.
    if (end.json.empty() || end.json.size() > small_message_bytes || sandbox_status_for(end.ending.reason)) {
        return sandbox_error_response(Error(end.ending.reason, end.ending.message));
    }
    return response_for_result(Json::parse(end.json), share(end.json));
}

CommandEnd require_command_end(const Packet& done) {
    if (std::optional<CommandEnd> end = command_end_in(done)) {
        return std::move(*end);
    }
    throw Error(Reason::host_error, "the sandbox's supervisor has answered without a result");
}

} // namespace agtsbx
