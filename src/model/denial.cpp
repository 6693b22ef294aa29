#include "model/denial.h"

namespace agtsbx {
namespace {

constexpr std::ptrdiff_t most_entries_per_subject = 16;
constexpr std::size_t most_entries = 128;
constexpr std::size_t most_argument_bytes = 4096;
constexpr std::size_t longest_subject = 255;

} // namespace

std::string what_was_tried(const Denial& denial) {
    switch (denial.kind) {
    case DenialKind::syscall: return "the system call " + denial.subject;
    case DenialKind::module: return "the module " + denial.subject;
    case DenialKind::path: return (denial.only_reads ? "reading " : "writing ") + denial.subject;
    case DenialKind::network: return "reaching " + denial.subject;
    case DenialKind::command:
    case DenialKind::subprocess: break;
    }
    constexpr std::size_t longest = 120;
    const std::string line = denial.argv.empty() ? denial.subject : command_line(denial.argv);
    return fmt::format("`{}{}`", line.substr(0, longest), line.size() > longest ? "..." : "");
}

Strings shortened(Strings arguments) {
    std::size_t room = most_argument_bytes;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
        if (arguments[at].size() >= room) {
            arguments[at] = arguments[at].substr(0, room) + "[cut]";
            arguments.resize(at + 1);
            break;
        }
        room -= arguments[at].size() + 1;
    }
    return arguments;
}

Denial shortened(Denial denial) {
    denial.argv = shortened(std::move(denial.argv));
    denial.subject.resize(std::min(denial.subject.size(), longest_subject));
    if (denial.hint.size() > 2 * most_argument_bytes) {
        denial.hint.clear(); // Part of an option would not work.
    }
    return denial;
}

std::string describe(const Denial& denial) {
    const std::string cure = denial.hint.empty() ? "no option allows it" : "allow it with " + denial.hint;
    return escape(fmt::format("denied {} ({}); {}", what_was_tried(denial), denial.rule.text(), cure));
}

std::uint64_t attempts_in(const std::vector<Denial>& denials) {
    std::uint64_t attempts = 0;
    for (const Denial& denial : denials) {
        attempts += denial.count;
    }
    return attempts;
}

void DenialTally::add(Denial denial) {
    denial = shortened(std::move(denial));
    if (count_as_repeat(denial)) {
        return;
    }
    const auto same_subject = std::ranges::count(entries_, denial.subject, &Denial::subject);
    if (same_subject >= most_entries_per_subject || entries_.size() >= most_entries) {
        denial.argv.clear();
        if (count_as_repeat(denial)) {
            return;
        }
    }
    if (entries_.size() >= 2 * most_entries) {
        denial = {denial.kind, "(others)", {}, "too many different denials to list", "", denial.count};
        if (count_as_repeat(denial)) {
            return;
        }
    }
    entries_.push_back(std::move(denial));
}

bool DenialTally::count_as_repeat(const Denial& denial) {
    const auto same = std::ranges::find_if(entries_, [&](const Denial& entry) {
        return entry.kind == denial.kind && entry.subject == denial.subject && entry.rule == denial.rule &&
               entry.argv == denial.argv && entry.only_reads == denial.only_reads;
    });
    if (same != entries_.end()) {
        same->count += denial.count;
    }
    return same != entries_.end();
}

} // namespace agtsbx
