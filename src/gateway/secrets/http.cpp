#include "gateway/secrets/http.h"

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <openssl/evp.h>

namespace agtsbx {
namespace {

namespace http = boost::beast::http;

template <typename View>
std::string text_in(const View& view) {
    return {view.data(), view.size()};
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    const int size =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
    return size >= padding ? std::optional(bytes.substr(0, static_cast<std::size_t>(size - padding)))
                           : std::nullopt;
}

class SecretSwapper {
public:
    SecretSwapper(std::string host, std::vector<SecretValue> secrets,
                  std::function<void(const RequestStart&)> announce)
        : host_(std::move(host)), secrets_(std::move(secrets)), announce_(std::move(announce)) {}

    std::string take(std::string_view bytes) {
        unparsed_ += bytes;
        std::string out;
        while (!unparsed_.empty() && !upgraded_ && parse_some(out)) {
        }
        if (upgraded_) {
            out += std::exchange(unparsed_, "");
        }
        if (head_bytes_ + unparsed_.size() > longest_http_head) {
            throw InputError("a request's headers are longer than {} KiB", longest_http_head / kib);
        }
        returned_bytes_ += out.size();
        return out;
    }

private:
    /// Returns false if it needs more bytes.
    bool parse_some(std::string& out) {
        if (!parser_) {
            parser_.emplace();
            parser_->header_limit(longest_http_head);
            parser_->body_limit(UINT64_MAX);
        }
        const bool in_head = !parser_->is_header_done();
        body_.resize(unparsed_.size());
        parser_->get().body().data = body_.data();
        parser_->get().body().size = body_.size();
        boost::beast::error_code error;
        const std::size_t used = parser_->put(boost::asio::buffer(unparsed_), error);
        if (error && error != http::error::need_more) {
            throw InputError("what was sent is not HTTP/1: {}", error.message());
        }
        unparsed_.erase(0, used);
        if (!in_head) {
            out += framed(body_.substr(0, body_.size() - parser_->get().body().size));
        } else if (parser_->is_header_done()) {
            out += swapped_head(returned_bytes_ + out.size());
        }
        head_bytes_ += in_head ? used : 0;
        if (parser_->is_done()) {
            upgraded_ = parser_->upgrade();
            head_bytes_ = 0;
            parser_.reset();
        }
        return !error && used > 0;
    }

    /// Chunks are framed afresh, so that the server cannot read the command's framing another way.
    [[nodiscard]] std::string framed(const std::string& piece) {
        constexpr std::string_view request_line_mark = "HTTP/";
        body_tail_ += piece;
        body_may_hold_request_ =
            body_may_hold_request_ || body_tail_.find(request_line_mark) != std::string::npos;
        body_tail_.erase(0, body_tail_.size() - std::min(body_tail_.size(), request_line_mark.size()));
        if (!parser_->chunked()) {
            return piece;
        }
        return (piece.empty() ? "" : fmt::format("{:x}\r\n{}\r\n", piece.size(), piece)) +
               (parser_->is_done() ? "0\r\n\r\n" : "");
    }

    [[nodiscard]] std::string swapped_head(std::uint64_t offset) {
        const auto& request = parser_->get();
        const std::string target = text_in(request.target());
        // Many sites can share one server, which picks among them by what the request names.
        if (request.count(http::field::host) != 1 || !is_own_host(text_in(request[http::field::host])) ||
            !(target.starts_with('/') || target == "*")) {
            throw InputError("a request names another host");
        }
        if (request.method() == http::verb::trace) {
            throw InputError("TRACE would send the secret back");
        }
        if (request.method() == http::verb::unknown) {
            throw InputError("a request's method is unknown");
        }
        // If the server and this parser disagreed on where a body ends, a secret could land in one.
        const std::size_t encodings = request.count(http::field::transfer_encoding);
        if (encodings > 0 && (encodings > 1 || !parser_->chunked() || request.version() != 11)) {
            throw InputError("a request's length is ambiguous");
        }
        std::string head = fmt::format("{} {} HTTP/1.{}\r\n", text_in(request.method_string()), target,
                                       request.version() % 10);
        bool holds_secret = false;
        for (const auto& field : request) {
            const std::string value = swapped_value(text_in(field.value()));
            holds_secret = holds_secret || value != text_in(field.value());
            head += fmt::format("{}: {}\r\n", text_in(field.name_string()), value);
        }
        const bool needs_new_connection = holds_secret && body_may_hold_request_;
        announce_({offset, request.method() == http::verb::head, needs_new_connection});
        if (needs_new_connection) {
            body_may_hold_request_ = false;
            body_tail_.clear();
        }
        return head + "\r\n";
    }

    [[nodiscard]] bool is_own_host(const std::string& header) const {
        const bool bracketed = header.starts_with('[');
        const std::size_t end = std::min(header.find(bracketed ? ']' : ':'), header.size());
        const std::string host = bracketed ? header.substr(1, end - 1) : header.substr(0, end);
        const std::string rest = header.substr(std::min(end + (bracketed ? 1 : 0), header.size()));
        return normalise_host_name(host).value_or(host) == host_ &&
               (rest.empty() || (rest.front() == ':' && to_unsigned(rest.substr(1))));
    }

    [[nodiscard]] std::string swapped_value(const std::string& value) const {
        constexpr std::string_view basic = "basic ";
        const std::optional<std::string> login = lowercase(value).starts_with(basic)
                                                     ? from_base64(trim(value.substr(basic.size())))
                                                     : std::nullopt;
        if (login && swapped(*login) != *login) {
            return value.substr(0, basic.size()) + to_base64(swapped(*login));
        }
        return swapped(value);
    }

    [[nodiscard]] std::string swapped(std::string text) const {
        for (const auto& [placeholder, value] : secrets_) {
            for (std::size_t at = text.find(placeholder); at != std::string::npos;
                 at = text.find(placeholder, at + value.size())) {
                text.replace(at, placeholder.size(), value);
            }
        }
        return text;
    }

    std::string host_;
    std::vector<SecretValue> secrets_;
    std::function<void(const RequestStart&)> announce_;
    std::uint64_t returned_bytes_ = 0;
    std::optional<http::request_parser<http::buffer_body>> parser_;
    std::string unparsed_;
    std::size_t head_bytes_ = 0;
    std::string body_;
    std::string body_tail_;
    bool body_may_hold_request_ = false;
    bool upgraded_ = false;
};

} // namespace

Rewriter make_secret_swapper(std::string host, std::vector<SecretValue> secrets,
                             std::function<void(const RequestStart&)> announce) {
    return
        [swapper = std::make_shared<SecretSwapper>(std::move(host), std::move(secrets), std::move(announce))](
            std::string_view bytes) { return swapper->take(bytes); };
}

std::optional<unsigned> response_status(std::string_view head) {
    http::response_parser<http::empty_body> parser;
    parser.skip(true);
    parser.header_limit(longest_http_head);
    boost::beast::error_code error;
    parser.put(boost::asio::buffer(head.data(), head.size()), error);
    return !error && parser.is_header_done() ? std::optional(parser.get().result_int()) : std::nullopt;
}

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    text.resize(static_cast<std::size_t>(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                                         reinterpret_cast<const unsigned char*>(bytes.data()),
                                                         static_cast<int>(bytes.size()))));
    return text;
}

} // namespace agtsbx
