#pragma once

#include "server/http/server.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <deque>

namespace agtsbx {

/// One client's socket: reads a request, holds it until the server has time, and writes the answer.
class Connection {
public:
    /// How the client finds the end of a response's body.
    enum class Framing { by_length, chunked, until_closed };

    Connection(Fd socket, HttpServer& server);

    /// Whose bounds it counts against: the agent of its latest request, or empty if that had no token.
    [[nodiscard]] const std::string& agent_id() const { return agent_id_; }
    [[nodiscard]] bool is_closed() const { return !socket_; }
    [[nodiscard]] bool has_request() const { return socket_ && phase_ == Phase::waiting; }
    /// Closing it could end a run.
    [[nodiscard]] bool awaits_answer() const { return phase_ == Phase::answering; }
    /// Closing it would lose nothing at all.
    [[nodiscard]] bool is_idle() const;
    /// The size of the request's body, from when it is announced until it is handled.
    [[nodiscard]] std::size_t request_bytes() const { return request_bytes_; }
    [[nodiscard]] const std::deque<SharedText>& unsent() const { return unsent_; }
    [[nodiscard]] bool has_room_for(const SharedText& body) const;

    void watch(PollSet& round);
    /// Passes the request to the service.
    void handle_request();
    // See Reply for these.
    void answer(const HttpResponse& response, Framing framing = Framing::by_length);
    void begin_chunks(const HttpResponse& start);
    void stream(std::string text);
    void end_chunks();
    [[nodiscard]] std::string_view peek_body() const;
    void consume_body(std::size_t count);
    void close();

private:
    enum class Phase { head, body, waiting, answering, streaming, closing };
    using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

    void begin_request(std::chrono::seconds patience);
    void receive();
    void answer_any_error(const std::function<void()>& work);
    void parse();
    bool parse_some();
    void take_head(Parser& parser);
    void begin_streamed_body(const Parser& parser);
    void invite_body();
    [[nodiscard]] bool can_go_on() const;
    void queue(SharedText bytes);
    void finish();
    void reserve(std::size_t request_bytes);
    void flush();

    Fd socket_;
    HttpServer& server_;
    Phase phase_ = Phase::head;
    Instant deadline_;
    std::optional<Parser> parser_;
    HttpRequest request_;
    std::shared_ptr<Connection*> pending_; ///< What a Reply refers to.
    std::string agent_id_;
    std::size_t request_bytes_ = 0;
    std::string received_;
    std::deque<SharedText> unsent_;
    std::size_t sent_ = 0;           ///< How much of the first in `unsent_`.
    std::uint64_t body_left_ = 0;    ///< Of a streamed body, what the service has yet to consume.
    std::optional<Framing> framing_; ///< Set while the body of a response is being streamed.
    bool knows_chunks_ = false;
    bool keeps_alive_ = false;
    bool has_unparsed_ = false;
};

} // namespace agtsbx
