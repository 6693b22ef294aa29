#include "sandbox/notify/denial_recorder.h"

#include "base/units.h"

namespace agtsbx {

void DenialRecorder::record(const Denial& denial) {
    tally_.add(denial);
    announce_once(denial.rule.text() + denial.subject, describe(denial));
    observe_(denial);
}

void DenialRecorder::record_exec(Strings argv) {
    constexpr std::size_t most_entries = 1000;
    argv = shortened(std::move(argv));
    if (execs_.size() >= most_entries && std::ranges::count(execs_, argv, &Exec::argv) == 0) {
        argv = {"(others)"};
    }
    if (const auto same = std::ranges::find(execs_, argv, &Exec::argv); same != execs_.end()) {
        ++same->count;
    } else {
        execs_.push_back({std::move(argv)});
    }
}

void DenialRecorder::announce_once(const std::string& topic, const std::string& text) {
    if (!announced_.contains(topic) && may_print_another()) {
        announced_.insert(topic);
        notices_.say(text);
    }
}

std::string DenialRecorder::record_for_shim(const Denial& denial, std::optional<FileId> its_stream) {
    // A script that captures the shim's line should get it, and the caller should still hear.
    if (!its_stream || !notices_.is_standard_error(*its_stream)) {
        record(denial);
        return Log::line(describe(denial));
    }
    tally_.add(denial);
    observe_(denial);
    return may_print_another() ? Log::line(describe(denial)) : "";
}

bool DenialRecorder::may_print_another() {
    constexpr std::size_t most_lines = 20;
    if (!log_.shows(LogLevel::warning) || lines_ > most_lines) {
        return false;
    }
    if (lines_++ == most_lines) {
        notices_.say("further denials are not shown; the summary counts them all");
        return false;
    }
    return true;
}

} // namespace agtsbx
