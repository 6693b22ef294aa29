#pragma once

#include "os/log.h"
#include "os/poll_set.h"

#include <unistd.h>

namespace agtsbx {

/// Writes a warning, or a line at the info level. It is dropped while nobody reads standard error, because
/// waiting would hold up every client.
inline void log_unless_stuck(const Log& log, LogLevel level, std::string_view text) {
    if (log.shows(level) && poll_now(STDERR_FILENO, POLLOUT) != 0) {
        level == LogLevel::info ? log.info(text) : log.warning(text);
    }
}

} // namespace agtsbx
