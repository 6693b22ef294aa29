#pragma once

#include "os/files.h"

namespace agtsbx {

/// Where agtsbx's own lines about a command go.
class NoticeSink {
public:
    NoticeSink() = default;
    NoticeSink(const NoticeSink&) = delete;
    NoticeSink& operator=(const NoticeSink&) = delete;
    virtual ~NoticeSink() = default;

    /// Prints one in its place among the command's output.
    virtual void say(std::string_view text) = 0;
    /// Whether a file, seen inside, is the command's standard error.
    [[nodiscard]] virtual bool is_standard_error(FileId file) const = 0;
};

} // namespace agtsbx
