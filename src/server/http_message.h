#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#include <map>

namespace agtsbx {

struct HttpRequest {
    std::string method;
    Strings path; ///< Its parts, decoded.
    std::map<std::string, std::string> query;
    std::map<std::string, std::string> headers; ///< By their names in lower case.
    std::string body;
};

struct HttpResponse {
    unsigned status = 200;
    std::string body = {};
    std::map<std::string, std::string> headers = {};
};

/// A request that is answered with an error.
class HttpError : public Error {
public:
    HttpError(unsigned status, const char* reason, const std::string& message)
        : Error(reason, message), status_(status) {}
    [[nodiscard]] unsigned status() const { return status_; }

private:
    unsigned status_;
};

[[nodiscard]] HttpResponse json_response(const Json& value, unsigned status = 200);
[[nodiscard]] HttpResponse error_response(const Error& error);

/// Fills in the path and the query. Throws InputError.
void read_target(std::string_view target, HttpRequest& request);

} // namespace agtsbx
