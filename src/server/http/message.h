#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#include <map>
#include <memory>

namespace agtsbx {

struct HttpRequest {
    std::string method;
    Strings path; ///< Its parts, decoded.
    std::map<std::string, std::string> query;
    std::map<std::string, std::string> headers; ///< By their names in lower case.
    std::string body;
};

/// A result can have many megabytes, so all who ask for it are sent the same copy.
using SharedText = std::shared_ptr<const std::string>;

[[nodiscard]] inline SharedText share(std::string text) {
    return std::make_shared<const std::string>(std::move(text));
}

struct HttpResponse {
    unsigned status = 200;
    SharedText body;
    std::map<std::string, std::string> headers = {};
};

/// A request that is answered with an error.
class HttpError : public Error {
public:
    HttpError(unsigned status, Reason reason, const std::string& message)
        : Error(reason, message), status_(status) {}
    [[nodiscard]] unsigned status() const { return status_; }

private:
    unsigned status_;
};

[[nodiscard]] HttpResponse json_response(const Json& value, unsigned status = 200);
[[nodiscard]] HttpResponse json_text_response(SharedText text, unsigned status = 200);
[[nodiscard]] HttpResponse error_response(const Error& error);

/// Fills in the path and the query. Throws InputError.
void read_target(std::string_view target, HttpRequest& request);

} // namespace agtsbx
