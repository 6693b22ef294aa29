#include "model/limits.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/units.h"

#include <array>

namespace agtsbx {
namespace {

constexpr std::uint64_t year_ms = 365ULL * 24 * 3'600'000;
constexpr std::uint64_t most_bytes = 1024 * 1024 * gib;

constexpr std::array<LimitKind, 8> all_limit_kinds = {{
    {&Limits::timeout_ms, "time", "timeout", "resources.timeout", parse_duration, format_duration, 1,
     year_ms},
    {&Limits::memory_bytes, "memory", "memory", "resources.memory", parse_size, format_size, 4 * mib,
     most_bytes},
    {&Limits::cpu_thousandths, "CPU", "cpu", "resources.cpu", parse_thousandths, format_thousandths, 10,
     8'192'000},
    {&Limits::processes, "processes", "max-processes", "execution.max_processes resources.pids", parse_count,
     format_count, 1, 100'000},
    {&Limits::open_files, "open files", "max-open-files",
     "execution.max_open_files execution.max_file_descriptors", parse_count, format_count, 4, gib},
    {&Limits::temp_bytes, "temporary space", "tmp-size", "filesystem.temp_size", parse_size, format_size,
     4 * kib, most_bytes},
    {&Limits::file_bytes, "file size", "max-file-size", "execution.max_file_size", parse_size, format_size, 1,
     most_bytes},
    {&Limits::stage_bytes, "staged writes", "storage", "resources.storage", parse_size, format_size, 4 * kib,
     most_bytes},
}};

} // namespace

std::span<const LimitKind> limit_kinds() {
    return all_limit_kinds;
}

Limit parse_limit(const LimitKind& kind, std::string_view text) {
    if (lowercase(trim(text)) == "unlimited") {
        return std::nullopt;
    }
    const std::uint64_t value = kind.parse_number(text);
    if (value < kind.least || value > kind.most) {
        throw InputError("{} is out of range: give {} to {}, or 'unlimited'", quote(text),
                         kind.format_number(kind.least), kind.format_number(kind.most));
    }
    return value;
}

Limit parse_allowance(std::string_view text, std::uint64_t (*parse_number)(std::string_view)) {
    if (lowercase(trim(text)) == "unlimited") {
        return std::nullopt;
    }
    const std::uint64_t value = parse_number(text);
    if (value == 0 || value > 100 * year_ms) {
        throw InputError("{} is out of range: give a value above 0, or 'unlimited'", quote(text));
    }
    return value;
}

std::string format_limit(const LimitKind& kind, Limit limit) {
    return limit ? kind.format_number(*limit) : "unlimited";
}

Limit stricter(Limit one, Limit other) {
    return !one || (other && *other < *one) ? other : one;
}

Limit task_bound(const Limits& limits) {
    constexpr std::uint64_t shared_threads = 512;
    constexpr std::uint64_t tasks_per_process = 8;
    const Limit processes = limits.processes.value;
    return processes ? Limit(shared_threads + *processes * tasks_per_process) : std::nullopt;
}

} // namespace agtsbx
