#pragma once

#include "os/fd.h"
#include "os/poll_set.h"
#include "server/http/bounds.h"
#include "server/http/message.h"

#include <list>
#include <memory>

namespace agtsbx {

class Connection;

/// The way to answer one request, now or later. It expires once it is used, or the client has gone.
class Reply {
public:
    Reply() = default;
    explicit Reply(std::weak_ptr<Connection*> connection) : connection_(std::move(connection)) {}

    [[nodiscard]] bool is_awaited() const { return !connection_.expired(); }
    /// Whether the body fits in what the client's agent may have unread.
    [[nodiscard]] bool has_room_for(const SharedText& body) const;
    /// A GET whose answer does not fit is answered with 429 instead.
    void send(const HttpResponse& response) const;

    /// Sends a response whose body goes on until the connection is closed.
    void begin_stream(const HttpResponse& start) const;
    /// False while the client has yet to take much of what was streamed.
    [[nodiscard]] bool has_room() const;
    void stream(std::string text) const;
    void end_stream() const;

    /// Sends a response whose body follows by `stream`. The client can tell whether `end_chunks` ended it, or
    /// `end_stream` or `send` broke it off, and can use the connection again.
    void begin_chunks(const HttpResponse& start) const;
    void end_chunks() const;

    /// For a request with a streamed body: what has arrived and is not yet consumed. More arrives once
    /// all of it is.
    [[nodiscard]] std::string_view peek_body() const;
    void consume_body(std::size_t count) const;

private:
    std::weak_ptr<Connection*> connection_;
};

struct Screening {
    std::string agent_id; ///< Empty if the request needs no token.
    /// The request is handled at once, and its body, which may have any size, is read through the Reply.
    bool streams_body = false;
};

/// What an HttpServer serves. Either function may throw an Error, which becomes the answer.
class HttpService {
public:
    HttpService() = default;
    HttpService(const HttpService&) = delete;
    HttpService& operator=(const HttpService&) = delete;
    virtual ~HttpService() = default;

    /// Sees a request before its body is read.
    [[nodiscard]] virtual Screening screen(const HttpRequest& request) = 0;
    virtual void handle(const HttpRequest& request, const Reply& reply) = 0;
};

/// HTTP/1.1 in one thread. It accepts connections, and shares them, its memory and its time among the agents.
class HttpServer {
public:
    HttpServer(Fd listener, HttpService& service);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

    void watch(PollSet& round);
    /// After each round: passes the requests that are complete to the service.
    void handle_requests();
    void stop_listening() { listener_.reset(); }
    /// Whether an answer is still to be written.
    [[nodiscard]] bool is_sending() const;
    [[nodiscard]] const std::map<unsigned, std::uint64_t>& responses_by_status() const { return responses_; }

private:
    friend class Connection;
    void accept_some();
    bool close_one_of_largest_holder();
    /// At the agent's bound, closes its oldest idle connection. Throws HttpError if it has none.
    void make_room_for_connection(const std::string& agent_id);
    /// Whether the agent may have so many more bytes in transit. A `text` that is being sent already is free.
    [[nodiscard]] bool has_room(const std::string& agent_id, std::size_t bytes,
                                const SharedText& text = {}) const;

    Fd listener_;
    HttpService& service_;
    Bound connection_bound_ = bound_on_connections(open_file_limit());
    std::list<std::unique_ptr<Connection>> connections_; ///< The one that was served longest ago is first.
    std::map<std::string, Instant> paused_until_;        ///< By agent.
    Instant next_accept_;
    std::map<unsigned, std::uint64_t> responses_;
};

} // namespace agtsbx
