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
        streams_.say(text);
    }
}

std::string DenialRecorder::record_for_shim(const Denial& denial, std::optional<FileId> its_stream) {
    // A script that captures the shim's line should get it, and the caller should still hear.
    if (!its_stream || !streams_.is_standard_error(*its_stream)) {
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
        streams_.say("further denials are not shown; the summary counts them all");
        return false;
    }
    return true;
}

void read_module_reports(int pipe, const ModuleGuard& guard, Recorder& recorder) {
    const auto& [language, rules] = guard;
    std::array<char, 64 * kib> buffer; // A whole pipe's worth, so that no name is split.
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    const std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    for (const std::string& name : split(text, "\n")) {
        // The command can write anything here, so only what the rules do block is believed.
        const bool blocked = contains(rules.blocked_modules, name);
        const bool unlisted =
            rules.allowed_modules && !contains(*rules.allowed_modules, name) && is_word(name, "_.-/@");
        if (blocked || unlisted) {
            const std::string key = "languages." + word_for(language);
            recorder.record({DenialKind::module,
                             name,
                             {},
                             blocked ? Rule(key + ".blocked_modules", name)
                                     : Rule(key + ".allowed_modules", "not in the list"),
                             "--allow-module " + name});
        }
    }
}

} // namespace agtsbx
