#pragma once

#include "base/clock.h"

#include <string>
#include <string_view>

namespace agtsbx {

enum class LogLevel { error, warning, info, debug };

/// agtsbx's own voice: one escaped line at a time on standard error.
class Log {
public:
    explicit Log(LogLevel level = LogLevel::warning) : level_(level) {}

    [[nodiscard]] bool shows(LogLevel level) const { return level <= level_; }
    void error(std::string_view text) const { write(LogLevel::error, text); }
    void warning(std::string_view text) const { write(LogLevel::warning, text); }
    void info(std::string_view text) const { write(LogLevel::info, text); }
    /// At the debug level, says that a step is done and how long after the start.
    void step(std::string_view name) const;

    /// The text as it is printed: prefixed, escaped, with a newline.
    [[nodiscard]] static std::string line(std::string_view text);

private:
    friend class StepNotes;
    [[nodiscard]] std::string timed(std::string_view step) const;
    void write(LogLevel level, std::string_view text) const;

    LogLevel level_;
    Instant start_ = Clock::now();
};

/// Keeps the steps of a process whose standard error is not agtsbx's, for another to print.
class StepNotes {
public:
    explicit StepNotes(const Log& log) : log_(log) {}

    void note(std::string_view step);
    [[nodiscard]] const std::string& lines() const { return lines_; }
    static void print(const Log& log, std::string_view lines);

private:
    const Log& log_;
    std::string lines_;
};

} // namespace agtsbx
