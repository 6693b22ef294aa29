#pragma once

#include "base/format.h"
#include "base/reason.h"

#include <cerrno>
#include <stdexcept>
#include <string>
#include <utility>

namespace agtsbx {

/// Anything that stops agtsbx itself. The message is one line that names the cause.
class Error : public std::runtime_error {
public:
    Error(Reason reason, const std::string& message) : std::runtime_error(message), reason_(reason) {}
    [[nodiscard]] Reason reason() const { return reason_; }

private:
    Reason reason_;
};

/// An option, a value or a file that the caller gave is wrong.
class InputError : public Error {
public:
    template <typename... Args>
    explicit InputError(fmt::format_string<Args...> text, Args&&... args)
        : Error(Reason::bad_input, fmt::format(text, std::forward<Args>(args)...)) {}
};

/// The request is well formed, and the policy forbids it.
class Refusal : public Error {
public:
    template <typename... Args>
    Refusal(Reason reason, fmt::format_string<Args...> text, Args&&... args)
        : Error(reason, fmt::format(text, std::forward<Args>(args)...)) {}
};

/// A call to the kernel failed.
class SystemError : public Error {
public:
    SystemError(int code, const std::string& attempt);
    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

[[nodiscard]] std::string describe_errno(int code);

/// Returns a system call's result, or throws "cannot <attempt>: <cause>" if it is negative.
template <typename Result, typename... Args>
Result check(Result result, fmt::format_string<Args...> attempt, Args&&... args) {
    if (result < 0) {
        const int code = errno;
        throw SystemError(code, fmt::format(attempt, std::forward<Args>(args)...));
    }
    return result;
}

} // namespace agtsbx
