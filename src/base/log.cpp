#include "base/log.h"

#include "base/escape.h"
#include "base/files.h"

#include <tuple>

#include <fmt/core.h>

namespace agtsbx {

std::string Log::line(std::string_view text) {
    return "agtsbx: " + escape(text) + "\n";
}

void Log::step(std::string_view name) const {
    if (shows(LogLevel::debug)) {
        write(LogLevel::debug, fmt::format("{:8.3f} ms  {}", seconds_since(start_) * 1000, name));
    }
}

void Log::write(LogLevel level, std::string_view text) const {
    if (shows(level)) {
        std::ignore = write_unless_stuck(STDERR_FILENO, line(text)); // There is nowhere else to complain.
    }
}

} // namespace agtsbx
