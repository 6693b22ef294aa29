#pragma once

#include "base/fd.h"
#include "base/poll_set.h"
#include "server/http_message.h"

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
    void send(const HttpResponse& response) const;

    /// Sends a response whose body goes on until the connection is closed.
    void begin_stream(const HttpResponse& start) const;
    /// False while the client has yet to take much of what was streamed.
    [[nodiscard]] bool has_room() const;
    void stream(std::string_view text) const;
    void end_stream() const;

private:
    std::weak_ptr<Connection*> connection_;
};

/// What an HttpServer serves. Either function may throw an Error, which becomes the answer.
class HttpService {
public:
    HttpService() = default;
    HttpService(const HttpService&) = delete;
    HttpService& operator=(const HttpService&) = delete;
    virtual ~HttpService() = default;

    /// Sees a request before its body is read.
    virtual void screen(const HttpRequest& request) = 0;
    virtual void handle(const HttpRequest& request, const Reply& reply) = 0;
};

/// HTTP/1.1 in one thread. Boost.Beast reads and writes the messages; this has the sockets, and bounds what
/// a client can hold.
class HttpServer {
public:
    HttpServer(Fd listener, HttpService& service);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

    void watch(PollSet& round);
    void stop_listening() { listener_.reset(); }
    /// Whether an answer is still being written.
    [[nodiscard]] bool is_sending() const;
    [[nodiscard]] const std::map<unsigned, std::uint64_t>& responses_by_status() const { return responses_; }

private:
    friend class Connection;
    void accept_some();

    Fd listener_;
    HttpService& service_;
    std::size_t most_connections_;
    std::list<std::unique_ptr<Connection>> connections_;
    std::map<unsigned, std::uint64_t> responses_;
};

} // namespace agtsbx
