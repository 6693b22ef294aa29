#include "server/http/message.h"

#include "base/escape.h"

#include <charconv>

namespace agtsbx {
namespace {

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    for (std::size_t at = 0; at < text.size(); ++at) {
        auto byte = static_cast<unsigned char>(text[at]);
        if (byte == '%') {
            const std::string_view digits = text.substr(at + 1, 2);
            if (digits.size() < 2 ||
                std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
                throw InputError("the address has a % without two hexadecimal digits; write % itself as %25");
            }
            at += 2;
        }
        decoded += static_cast<char>(byte);
    }
    return decoded;
}

unsigned status_for(const Error& error) {
    if (const auto* of_http = dynamic_cast<const HttpError*>(&error)) {
        return of_http->status();
    }
    switch (error.reason()) {
    case Reason::bad_input: return 400;
    case Reason::host_error:
    case Reason::missing_layer:
    case Reason::missing_engine: return 500;
    case Reason::state_unavailable: return 503;
    default: return 403;
    }
}

} // namespace

HttpResponse json_response(const Json& value, unsigned status) {
    return json_text_response(share(to_line(value)), status);
}

HttpResponse json_text_response(SharedText text, unsigned status) {
    return {status, std::move(text), {{"Content-Type", "application/json"}}};
}

HttpResponse error_response(const Error& error) {
    HttpResponse response =
        json_response({{"error", word_for(error.reason())}, {"message", error.what()}}, status_for(error));
    if (response.status == 401) {
        response.headers.emplace("WWW-Authenticate", "Bearer");
    } else if (response.status == 429) {
        response.headers.emplace("Retry-After", "1");
    }
    return response;
}

void read_target(std::string_view target, HttpRequest& request) {
    const std::size_t mark = std::min(target.find('?'), target.size());
    std::ranges::transform(split(target.substr(0, mark), "/"), std::back_inserter(request.path),
                           percent_decoded);
    std::string query(target.substr(std::min(mark + 1, target.size())));
    std::ranges::replace(query, '+', ' '); // As HTTP libraries write a space.
    for (const std::string& pair : split(query, "&")) {
        const std::size_t equals = std::min(pair.find('='), pair.size());
        const std::string name = percent_decoded(pair.substr(0, equals));
        if (!request.query.emplace(name, percent_decoded(pair.substr(std::min(equals + 1, pair.size()))))
                 .second) {
            throw InputError("the parameter {} is given twice", quote(name));
        }
    }
}

} // namespace agtsbx
