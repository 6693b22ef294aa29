#pragma once

#include "control/sandbox_call.h"
#include "server/http/server.h"

namespace agtsbx {

/// The two parties of an exchange.
struct ExchangeParties {
    const std::string& state_folder;
    SandboxRecord sandbox;
    Reply reply;
};

/// One HTTP request that one call to a live sandbox answers. It never waits for either side, and reads from
/// the sandbox only what the client has taken. Destroying it ends the call, and with that its command.
class Exchange {
public:
    Exchange(const ExchangeParties& parties, Packet request);
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    virtual ~Exchange() = default;

    /// Adds what it waits for to the round. Returns true instead once it has answered, or the client has
    /// gone.
    [[nodiscard]] bool advance(PollSet& round);
    /// Answers with the error, and ends the call.
    void break_off(const Error& error);
    /// How many file descriptors it holds, beside the client's connection.
    [[nodiscard]] virtual std::size_t descriptors() const { return 1; }
    /// Whether it may never end by itself, so that a server that is stopping does not wait for it.
    [[nodiscard]] virtual bool is_endless() const { return false; }

protected:
    /// Gets each packet before the last.
    virtual void take(const Packet& /*packet*/) {}
    /// Answers the client. What this or `take` throws goes to `fail`.
    virtual void finish(const Packet& done) = 0;
    virtual void fail(const HttpResponse& error) { reply_.send(error); }
    virtual void watch_more(PollSet& /*round*/) {}

    [[nodiscard]] const Reply& reply() const { return reply_; }
    /// Begins a response in chunks, unless that is done already.
    void stream(std::string_view content_type, std::string bytes);
    [[nodiscard]] bool is_streaming() const { return is_streaming_; }

private:
    void guarded(const std::function<void()>& work);
    void conclude();

    Reply reply_;
    std::optional<SandboxCall> call_;
    bool is_streaming_ = false;
};

/// For a request whose whole answer is made from the `done` packet.
[[nodiscard]] std::unique_ptr<Exchange> simple_exchange(const ExchangeParties& parties, Packet request,
                                                        std::function<HttpResponse(const Packet&)> respond);

/// As error_response, with the statuses for what only a live sandbox reports.
[[nodiscard]] HttpResponse sandbox_error_response(const Error& error);
/// The error for a command that agtsbx did not run, or nothing if it did.
[[nodiscard]] std::optional<HttpResponse> refusal_in(const CommandEnd& end);
/// Throws Error if the packet has none.
[[nodiscard]] CommandEnd require_command_end(const Packet& done);

} // namespace agtsbx
