#include "gateway/secrets/exchanges.h"

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace agtsbx {

struct Exchanges::Parser : boost::beast::http::response_parser<boost::beast::http::buffer_body> {};

Exchanges::Exchanges() = default;
Exchanges::~Exchanges() = default;

void Exchanges::note_request(const RequestStart& request) {
    constexpr std::size_t most_unanswered = 4096;
    has_lost_track_ = has_lost_track_ || unanswered_.size() == most_unanswered;
    if (!has_lost_track_) {
        unanswered_.push_back(request);
    }
    if (request.needs_new_connection) {
        breaks_.push_back(request.offset);
    }
}

void Exchanges::note_received(std::string_view bytes) {
    unparsed_ += bytes;
    while (!has_lost_track_ && awaits_response() && !unparsed_.empty() && parse_some()) {
    }
    has_lost_track_ = has_lost_track_ || (awaits_response() && unparsed_.size() > longest_http_head);
    if (has_lost_track_ || !awaits_response()) {
        unparsed_.clear();
    }
}

bool Exchanges::parse_some() {
    namespace http = boost::beast::http;
    if (!parser_) {
        parser_ = std::make_unique<Parser>();
        parser_->header_limit(longest_http_head);
        parser_->body_limit(UINT64_MAX);
        parser_->skip(unanswered_.front().is_head);
    }
    std::string ignored_body(unparsed_.size(), '\0');
    parser_->get().body().data = ignored_body.data();
    parser_->get().body().size = ignored_body.size();
    boost::beast::error_code error;
    const std::size_t used = parser_->put(boost::asio::buffer(unparsed_), error);
    unparsed_.erase(0, used);
    has_lost_track_ = error && error != http::error::need_more;
    if (!has_lost_track_ && parser_->is_done()) {
        has_lost_track_ = parser_->get().result() == http::status::switching_protocols;
        if (parser_->get().result_int() / 100 != 1) { // Else the real response is still to come.
            is_closing_ = is_closing_ || !parser_->keep_alive();
            unanswered_.pop_front();
        }
        parser_.reset();
    }
    return !error && used > 0;
}

bool Exchanges::awaits_response() const {
    return !unanswered_.empty() && unanswered_.front().offset < sent_bytes_;
}

std::uint64_t Exchanges::room() const {
    return breaks_.empty() ? UINT64_MAX : breaks_.front() - sent_bytes_;
}

bool Exchanges::is_answered() const {
    if (has_lost_track_) {
        throw InputError("an earlier body looked like a request, and it is unclear where the responses end; "
                         "use a new connection");
    }
    return !awaits_response();
}

void Exchanges::note_new_connection() {
    breaks_.pop_front();
}

} // namespace agtsbx
