#include "os/log.h"

#include "base/escape.h"
#include "base/format.h"
#include "os/files.h"

#include <tuple>

namespace agtsbx {

std::string Log::line(std::string_view text) {
    return "agtsbx: " + escape(text) + "\n";
}

std::string Log::timed(std::string_view step) const {
    return fmt::format("{:8.3f} ms  {}", seconds_since(start_) * 1000, step);
}

void Log::step(std::string_view name) const {
    if (shows(LogLevel::debug)) {
        write(LogLevel::debug, timed(name));
    }
}

void Log::write(LogLevel level, std::string_view text) const {
    if (shows(level)) {
        std::ignore = write_unless_stuck(STDERR_FILENO, line(text)); // There is nowhere else to complain.
    }
}

void StepNotes::note(std::string_view step) {
    if (log_.shows(LogLevel::debug)) {
        lines_ += log_.timed(step) + "\n";
    }
}

void StepNotes::print(const Log& log, std::string_view lines) {
    for (const std::string& line : split(lines, "\n")) {
        log.write(LogLevel::debug, line);
    }
}

} // namespace agtsbx
