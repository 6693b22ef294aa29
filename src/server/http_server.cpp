#include "server/http_server.h"

#include "base/units.h"
#include "server/submission.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>
#include <sys/resource.h>
#include <sys/socket.h>

namespace agtsbx {
namespace {

namespace beast_http = boost::beast::http;

constexpr std::chrono::seconds time_for_head(10);
constexpr std::chrono::seconds time_for_body(30);
constexpr std::chrono::seconds time_between_requests(60);
constexpr std::size_t most_held_bytes = 256 * mib;

std::string serialised(const HttpResponse& response, bool keeps_alive, bool has_length, bool has_body) {
    beast_http::response<beast_http::string_body> message;
    message.result(response.status);
    for (const auto& [name, value] : response.headers) {
        message.set(name, value);
    }
    message.set("Cache-Control", "no-store");
    message.set("X-Content-Type-Options", "nosniff");
    message.keep_alive(keeps_alive);
    if (has_length) {
        message.content_length(response.body.size());
    }
    std::ostringstream head;
    head << message.base();
    return head.str() + (has_body ? response.body : "");
}

} // namespace

class Connection {
public:
    Connection(Fd socket, HttpServer& server) : socket_(std::move(socket)), server_(server) {
        begin_request(time_for_head);
    }

    [[nodiscard]] bool is_closed() const { return !socket_; }
    /// No answer is being worked on, so it may go when there is no room.
    [[nodiscard]] bool is_dispensable() const { return socket_ && phase_ != Phase::answering; }
    [[nodiscard]] std::size_t unsent_bytes() const { return unsent_.size() - sent_; }

    void watch(PollSet& round) {
        // While an answer is due, reading only tells whether the client has gone.
        const bool reads = unsent_bytes() == 0 && phase_ != Phase::answering;
        const auto events = static_cast<short>(reads ? POLLIN : unsent_bytes() > 0 ? POLLOUT : POLLRDHUP);
        round.on_ready(socket_.get(), events, [this, events] {
            events == POLLIN ? receive() : events == POLLOUT ? flush() : close();
        });
        if (reads && has_unparsed_) {
            round.at(Clock::now(), [this] { parse(); });
        }
        round.at(deadline_, [this] { Clock::now() >= deadline_ ? close() : void(); });
    }

    void answer(const HttpResponse& response, bool is_stream) {
        const bool goes_on = phase_ == Phase::answering && keeps_alive_ && server_.listener_ && !is_stream;
        ++server_.responses_[response.status];
        const std::string bytes = serialised(response, goes_on, !is_stream, request_.method != "HEAD");
        if (goes_on) {
            begin_request(time_between_requests);
        } else if (!is_stream) {
            finish();
        }
        queue(bytes);
    }

    void queue(std::string_view bytes) {
        unsent_ += bytes;
        deadline_ = Clock::now() + time_for_body;
        flush();
    }

    /// What the client still sends is read for a moment, or it would get a reset in place of the answer.
    void finish() {
        phase_ = Phase::closing;
        pending_.reset();
        parser_.reset();
    }

    void close() {
        socket_.reset();
        pending_.reset();
    }

private:
    enum class Phase { head, body, answering, closing };

    void begin_request(std::chrono::seconds patience) {
        phase_ = Phase::head;
        pending_.reset();
        request_ = {};
        parser_.emplace();
        parser_->header_limit(16 * kib);
        parser_->body_limit(largest_submission);
        has_unparsed_ = !received_.empty();
        deadline_ = Clock::now() + patience;
    }

    void receive() {
        std::array<char, 64 * kib> buffer;
        const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            close();
        } else if (count > 0 && phase_ != Phase::closing) {
            received_.append(buffer.data(), static_cast<std::size_t>(count));
            parse();
        }
    }

    void parse() {
        has_unparsed_ = false;
        try {
            while (parser_ && unsent_bytes() == 0 && parse_some()) {
            }
        } catch (const Error& error) {
            answer(error_response(error), false);
        } catch (const std::exception& error) {
            answer(error_response(Error("host_error", error.what())), false);
        }
    }

    /// Returns whether there may be more of this request.
    bool parse_some() {
        boost::beast::error_code error;
        const std::size_t used =
            received_.empty() || !parser_ ? 0 : parser_->put(boost::asio::buffer(received_), error);
        received_.erase(0, used);
        if (error == beast_http::error::body_limit || error == beast_http::error::header_limit ||
            received_.size() > mib) {
            throw HttpError(
                413, "too_large",
                fmt::format("the request is too large: the limit is {} MiB, and 16 KiB of headers",
                            largest_submission / mib));
        }
        if (error && error != beast_http::error::need_more) {
            throw InputError("the request is not HTTP/1: {}", error.message());
        }
        if (phase_ == Phase::head && parser_ && parser_->is_header_done()) {
            take_head(*parser_);
        }
        if (!parser_ || !parser_->is_done()) {
            return used > 0;
        }
        HttpRequest request = request_;
        request.body = std::move(parser_->get().body());
        parser_.reset();
        phase_ = Phase::answering;
        deadline_ = Instant::max();
        pending_ = std::make_shared<Connection*>(this);
        server_.service_.handle(request, Reply(pending_));
        return false;
    }

    void take_head(const beast_http::request_parser<beast_http::string_body>& parser) {
        const auto& head = parser.get();
        request_.method = std::string(head.method_string());
        for (const auto& field : head) {
            request_.headers[lowercase(std::string(field.name_string()))] = std::string(field.value());
        }
        read_target(std::string(head.target()), request_);
        keeps_alive_ = head.keep_alive() && head.version() == 11;
        server_.service_.screen(request_);
        if (parser.content_length().value_or(0) > largest_submission) {
            throw HttpError(
                413, "too_large",
                fmt::format("the request is too large: the limit is {} MiB", largest_submission / mib));
        }
        reserve_memory(parser.chunked() ? largest_submission : parser.content_length().value_or(0));
        phase_ = Phase::body;
        deadline_ = Clock::now() + time_for_body;
        if (lowercase(request_.headers["expect"]) == "100-continue") {
            queue("HTTP/1.1 100 Continue\r\n\r\n");
        }
    }

    /// A small body is always taken, so that no client can keep an operator from acting.
    void reserve_memory(std::size_t bytes) {
        client_ = request_.headers["authorization"];
        std::size_t of_all = bytes;
        std::size_t of_client = bytes;
        for (const auto& other : server_.connections_) {
            const std::size_t held =
                other->is_closed()
                    ? 0
                    : other->unsent_.size() + (other->phase_ == Phase::body ? other->body_bytes_ : 0);
            of_all += held;
            of_client += other->client_ == client_ ? held : 0;
        }
        if (bytes > 64 * kib && (of_all > most_held_bytes || of_client > most_held_bytes / 4)) {
            throw HttpError(429, "busy", "too many large requests and answers are under way");
        }
        body_bytes_ = bytes;
    }

    void flush() {
        const ssize_t count =
            send(socket_.get(), unsent_.data() + sent_, unsent_bytes(), MSG_DONTWAIT | MSG_NOSIGNAL);
        sent_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
        if (count < 0 && errno != EAGAIN) {
            close();
        }
        if (unsent_bytes() > 0) {
            return;
        }
        std::string().swap(unsent_);
        sent_ = 0;
        if (phase_ == Phase::closing) {
            shutdown(socket_.get(), SHUT_WR);
            deadline_ = Clock::now() + std::chrono::seconds(2);
        } else if (phase_ != Phase::body) {
            deadline_ = phase_ == Phase::head ? Clock::now() + time_between_requests : Instant::max();
        }
    }

    Fd socket_;
    HttpServer& server_;
    Phase phase_ = Phase::head;
    Instant deadline_;
    std::optional<beast_http::request_parser<beast_http::string_body>> parser_;
    HttpRequest request_;
    std::shared_ptr<Connection*> pending_; ///< What a Reply refers to.
    std::string client_;
    std::size_t body_bytes_ = 0;
    std::string received_;
    std::string unsent_;
    std::size_t sent_ = 0;
    bool keeps_alive_ = false;
    bool has_unparsed_ = false;
};

void Reply::send(const HttpResponse& response) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->answer(response, false);
    }
}

void Reply::begin_stream(const HttpResponse& start) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->answer(start, true);
    }
}

bool Reply::has_room() const {
    const auto connection = connection_.lock();
    return connection && (*connection)->unsent_bytes() == 0;
}

void Reply::stream(std::string_view text) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->queue(text);
    }
}

void Reply::end_stream() const {
    if (const auto connection = connection_.lock()) {
        (*connection)->close();
    }
}

HttpServer::HttpServer(Fd listener, HttpService& service)
    : listener_(std::move(listener)), service_(service) {
    // The other half is for the runs.
    rlimit files{};
    check(getrlimit(RLIMIT_NOFILE, &files), "read the limit on open files");
    most_connections_ = std::min<std::size_t>(files.rlim_cur / 2, 2048);
}

HttpServer::~HttpServer() = default;

void HttpServer::watch(PollSet& round) {
    connections_.remove_if([](const auto& connection) { return connection->is_closed(); });
    for (const auto& connection : connections_) {
        connection->watch(round);
    }
    round.on_ready(listener_.get(), POLLIN, [this] { accept_some(); });
}

void HttpServer::accept_some() {
    constexpr int most_at_once = 16;
    for (int count = 0; count < most_at_once; ++count) {
        Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (!socket) {
            return;
        }
        if (connections_.size() >= most_connections_) {
            const auto oldest =
                std::ranges::find_if(connections_, [](const auto& each) { return each->is_dispensable(); });
            if (oldest == connections_.end()) {
                continue;
            }
            (*oldest)->close();
        }
        connections_.push_back(std::make_unique<Connection>(std::move(socket), *this));
    }
}

bool HttpServer::is_sending() const {
    return std::ranges::any_of(
        connections_, [](const auto& each) { return !each->is_closed() && each->unsent_bytes() > 0; });
}

} // namespace agtsbx
