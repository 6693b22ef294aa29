#include "base/error.h"

#include <cstring>

namespace agtsbx {

SystemError::SystemError(int code, const std::string& attempt)
    : Error(Reason::host_error, fmt::format("cannot {}: {}", attempt, describe_errno(code))), code_(code) {}

std::string describe_errno(int code) {
    const char* text = strerrordesc_np(code);
    return text != nullptr ? text : fmt::format("error {}", code);
}

} // namespace agtsbx
