#include "server/http/connection.h"

#include "server/submission.h"

#include <boost/beast/http/write.hpp>
#include <sstream>
#include <sys/socket.h>

namespace agtsbx {
namespace {

namespace beast_http = boost::beast::http;

constexpr std::chrono::seconds time_for_head(10);
constexpr std::chrono::seconds time_for_body(30);
constexpr std::chrono::seconds time_between_requests(60);

std::string serialised_head(const HttpResponse& response, bool keeps_alive, Connection::Framing framing) {
    beast_http::response<beast_http::string_body> message;
    message.result(response.status);
    for (const auto& [name, value] : response.headers) {
        message.set(name, value);
    }
    message.set("Cache-Control", "no-store");
    message.set("X-Content-Type-Options", "nosniff");
    message.keep_alive(keeps_alive);
    if (framing == Connection::Framing::by_length) {
        message.content_length(response.body->size());
    } else if (framing == Connection::Framing::chunked) {
        message.chunked(true);
    }
    std::ostringstream head;
    head << message.base();
    return head.str();
}

HttpError too_much_in_transit() {
    return {429, Reason::busy,
            fmt::format("too many large requests and unread answers are under way: the limit is {} MiB, and "
                        "{} MiB of one agent",
                        bytes_in_transit.in_all / mib, bytes_in_transit.per_agent / mib)};
}

} // namespace

Connection::Connection(Fd socket, HttpServer& server) : socket_(std::move(socket)), server_(server) {
    begin_request(time_for_head);
}

bool Connection::is_idle() const {
    return socket_ && unsent_.empty() && (phase_ == Phase::head || phase_ == Phase::closing);
}

bool Connection::has_room_for(const SharedText& body) const {
    return server_.has_room(agent_id_, body->size(), body);
}

void Connection::watch(PollSet& round) {
    if (!unsent_.empty()) {
        round.on_ready(socket_.get(), POLLOUT, [this] { flush(); });
    } else if (phase_ == Phase::answering && body_left_ > 0 && received_.empty()) {
        round.on_ready(socket_.get(), POLLIN, [this] { receive(); });
    } else if (phase_ == Phase::answering || phase_ == Phase::streaming) {
        round.on_ready(socket_.get(), POLLRDHUP, [this] { close(); }); // The client has gone.
    } else if (phase_ != Phase::waiting) { // A whole request is carried out even if its client has gone.
        round.on_ready(socket_.get(), POLLIN, [this] { receive(); });
        round.at(has_unparsed_ ? Clock::now() : Instant::max(), [this] { parse(); });
    }
    round.at(deadline_, [this] { Clock::now() >= deadline_ ? close() : void(); });
}

void Connection::handle_request() {
    std::string body = std::exchange(request_.body, {});
    HttpRequest request = request_;
    request.body = std::move(body);
    request_bytes_ = 0;
    phase_ = Phase::answering;
    pending_ = std::make_shared<Connection*>(this);
    answer_any_error([&] { server_.service_.handle(request, Reply(pending_)); });
    if (body_left_ > 0) {
        deadline_ = Clock::now() + time_for_body;
        invite_body();
    }
}

bool Connection::can_go_on() const {
    return phase_ == Phase::answering && keeps_alive_ && server_.listener_ && body_left_ == 0;
}

void Connection::answer(const HttpResponse& response, Framing framing) {
    if (framing_) { // Another response has begun, so breaking it off is the only way to tell of an error.
        close();
        return;
    }
    // Only a GET can be repeated without harm.
    if (request_.method == "GET" && !has_room_for(response.body)) {
        answer(error_response(too_much_in_transit()));
        return;
    }
    const bool is_stream = framing != Framing::by_length;
    const bool goes_on = can_go_on() && !is_stream;
    ++server_.responses_[response.status];
    std::string head = serialised_head(response, goes_on, framing);
    const SharedText body = request_.method == "HEAD" ? share("") : response.body;
    if (goes_on) {
        begin_request(time_between_requests);
    } else if (is_stream) {
        phase_ = Phase::streaming;
    } else {
        finish();
    }
    if (body->size() <= small_message_bytes) {
        queue(share(head + *body));
    } else {
        unsent_.push_back(share(std::move(head)));
        queue(body);
    }
}

void Connection::begin_chunks(const HttpResponse& start) {
    framing_ = knows_chunks_ ? Framing::chunked : Framing::until_closed;
    keeps_alive_ = can_go_on();
    ++server_.responses_[start.status];
    queue(share(serialised_head(start, keeps_alive_, *framing_)));
}

void Connection::stream(std::string text) {
    if (!text.empty()) { // An empty chunk would end the body.
        queue(share(framing_ == Framing::chunked ? fmt::format("{:x}\r\n{}\r\n", text.size(), text)
                                                 : std::move(text)));
    }
}

void Connection::end_chunks() {
    const bool is_chunked = framing_ == Framing::chunked;
    can_go_on() ? begin_request(time_between_requests) : finish();
    queue(share(is_chunked ? "0\r\n\r\n" : ""));
}

std::string_view Connection::peek_body() const {
    return std::string_view(received_).substr(0, body_left_);
}

/// A streamed body may take any time, as long as it moves.
void Connection::consume_body(std::size_t count) {
    received_.erase(0, count);
    body_left_ -= count;
    deadline_ = body_left_ > 0 ? Clock::now() + time_for_body : Instant::max();
}

void Connection::queue(SharedText bytes) {
    unsent_.push_back(std::move(bytes));
    deadline_ = Clock::now() + time_for_body;
    flush();
}

/// What the client still sends is read for a moment, or it would get a reset in place of the answer.
void Connection::finish() {
    phase_ = Phase::closing;
    pending_.reset();
    parser_.reset();
    request_bytes_ = 0;
    body_left_ = 0;
    std::string().swap(received_);
}

void Connection::close() {
    finish();
    socket_.reset();
    unsent_.clear();
}

void Connection::begin_request(std::chrono::seconds patience) {
    phase_ = Phase::head;
    pending_.reset();
    request_ = {};
    parser_.emplace();
    parser_->header_limit(16 * kib);
    parser_->body_limit(UINT64_MAX); // The head decides; see take_head.
    framing_.reset();
    has_unparsed_ = !received_.empty();
    deadline_ = Clock::now() + patience;
}

void Connection::receive() {
    std::array<char, 64 * kib> buffer;
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        close();
    } else if (count > 0 && phase_ != Phase::closing) {
        received_.append(buffer.data(), static_cast<std::size_t>(count));
        parse();
    }
}

void Connection::answer_any_error(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        answer(error_response(error));
    } catch (const std::exception& error) {
        answer(error_response(Error(Reason::host_error, error.what())));
    }
}

void Connection::parse() {
    has_unparsed_ = false;
    answer_any_error([this] {
        while (parser_ && unsent_.empty() && parse_some()) {
        }
    });
}

/// Returns whether there may be more of this request.
bool Connection::parse_some() {
    boost::beast::error_code error;
    const std::size_t used =
        received_.empty() || !parser_ ? 0 : parser_->put(boost::asio::buffer(received_), error);
    received_.erase(0, used);
    if (error == beast_http::error::body_limit || error == beast_http::error::header_limit ||
        received_.size() > mib) {
        throw HttpError(413, Reason::too_large,
                        fmt::format("the request is too large: the limit is {} MiB, and 16 KiB of headers",
                                    largest_submission / mib));
    }
    if (error && error != beast_http::error::need_more) {
        throw InputError("the request is not HTTP/1: {}", error.message());
    }
    if (phase_ == Phase::head && parser_ && parser_->is_header_done()) {
        take_head(*parser_);
    }
    // A chunked body does not say how large it will be, so room is taken once it is no longer small.
    if (parser_ && parser_->get().body().size() > std::max(request_bytes_, small_message_bytes)) {
        reserve(largest_submission);
    }
    if (!parser_ || !parser_->is_done()) {
        return used > 0;
    }
    request_.body = std::move(parser_->get().body());
    request_bytes_ = request_.body.size();
    parser_.reset();
    phase_ = Phase::waiting;
    deadline_ = Instant::max();
    return false;
}

void Connection::take_head(Parser& parser) {
    const auto& head = parser.get();
    request_.method = std::string(head.method_string());
    for (const auto& field : head) {
        request_.headers[lowercase(std::string(field.name_string()))] = std::string(field.value());
    }
    read_target(std::string(head.target()), request_);
    knows_chunks_ = head.version() == 11;
    keeps_alive_ = head.keep_alive() && knows_chunks_;
    agent_id_.clear(); // Behind a proxy, one connection carries the requests of many agents.
    Screening screening = server_.service_.screen(request_);
    server_.make_room_for_connection(screening.agent_id);
    agent_id_ = std::move(screening.agent_id);
    if (screening.streams_body) {
        begin_streamed_body(parser);
        return;
    }
    parser.body_limit(largest_submission);
    const std::size_t size = parser.content_length().value_or(0);
    if (size > largest_submission) {
        throw HttpError(
            413, Reason::too_large,
            fmt::format("the request is too large: the limit is {} MiB", largest_submission / mib));
    }
    reserve(size);
    phase_ = Phase::body;
    deadline_ = Clock::now() + time_for_body;
    invite_body();
}

/// The body passes the parser by, so it has to be plain bytes of a known length.
void Connection::begin_streamed_body(const Parser& parser) {
    if (!parser.content_length() || request_.headers.contains("transfer-encoding")) {
        throw HttpError(
            411, Reason::bad_input,
            "this route needs the size beforehand: send Content-Length, and no Transfer-Encoding");
    }
    body_left_ = *parser.content_length();
    request_.headers["content-length"] = std::to_string(body_left_);
    parser_.reset();
    phase_ = Phase::waiting;
    deadline_ = Instant::max();
}

void Connection::invite_body() {
    if (lowercase(request_.headers["expect"]) == "100-continue") {
        queue(share("HTTP/1.1 100 Continue\r\n\r\n"));
    }
}

void Connection::reserve(std::size_t request_bytes) {
    if (!server_.has_room(agent_id_, request_bytes)) {
        throw too_much_in_transit();
    }
    request_bytes_ = request_bytes;
}

void Connection::flush() {
    for (; !unsent_.empty(); unsent_.pop_front(), sent_ = 0) {
        const std::string_view rest = std::string_view(*unsent_.front()).substr(sent_);
        const ssize_t count = send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN) {
            close();
            return;
        }
        sent_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
        if (count < std::ssize(rest)) {
            return;
        }
    }
    if (phase_ == Phase::closing) {
        shutdown(socket_.get(), SHUT_WR);
        deadline_ = Clock::now() + std::chrono::seconds(2);
    } else if (phase_ != Phase::body && body_left_ == 0) {
        deadline_ = phase_ == Phase::head ? Clock::now() + time_between_requests : Instant::max();
    }
}

} // namespace agtsbx
