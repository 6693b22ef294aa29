#include "model/limits.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/units.h"

#include <array>

namespace agtsbx {
namespace {

constexpr std::uint64_t year_ms = 365ULL * 24 * 3'600'000;
constexpr std::uint64_t most_bytes = 1024 * 1024 * gib;

constexpr LimitUnit duration_unit = {"TIME", parse_duration, format_duration, true};
constexpr LimitUnit size_unit = {"SIZE", parse_size, format_size};
constexpr LimitUnit share_unit = {"SHARE", parse_thousandths, format_thousandths, true};
constexpr LimitUnit count_unit = {"N", parse_count, format_count};

// A row gives a limit its option, profile keys, request fields and lines in the preview, and holds it under a
// server's ceiling.
constexpr auto all_limit_kinds = std::to_array<LimitKind>({
    {.member = &Limits::timeout_ms,
     .option = "timeout",
     .help = "wall time, such as 90 or 5m",
     .keys = "resources.timeout",
     .title = "time",
     .json_name = "timeout_seconds",
     .unit = duration_unit,
     .least = 1,
     .most = year_ms,
     .request_help = "Seconds, or such as \"5m\".",
     .tool_help = "Seconds. It can only be less than the sandbox's own limit."},
    {.member = &Limits::memory_bytes,
     .option = "memory",
     .help = "memory of all processes together, such as 512m",
     .keys = "resources.memory",
     .title = "memory",
     .json_name = "memory_bytes",
     .unit = size_unit,
     .least = 4 * mib,
     .most = most_bytes,
     .request_help = "Bytes, or such as \"64m\"."},
    {.member = &Limits::cpu_thousandths,
     .option = "cpu",
     .help = "processors' worth of time, such as 0.5",
     .keys = "resources.cpu",
     .title = "CPU",
     .json_name = "cpu",
     .unit = share_unit,
     .least = 10,
     .most = 8'192'000,
     .request_help = "Processors' worth of time."},
    {.member = &Limits::processes,
     .option = "max-processes",
     .help = "processes at once; threads are bounded apart",
     .keys = "execution.max_processes resources.pids",
     .title = "processes",
     .json_name = "max_processes",
     .unit = count_unit,
     .least = 1,
     .most = 100'000,
     .request_help = "At once."},
    {.member = &Limits::open_files,
     .option = "max-open-files",
     .help = "open files of each process",
     .keys = "execution.max_open_files execution.max_file_descriptors",
     .title = "open files",
     .json_name = "max_open_files",
     .unit = count_unit,
     .least = 4,
     .most = gib,
     .request_help = "Of each process."},
    {.member = &Limits::temp_bytes,
     .option = "tmp-size",
     .help = "/tmp, HOME and /dev/shm together; counts as memory",
     .keys = "filesystem.temp_size",
     .title = "temporary space",
     .json_name = "tmp_bytes",
     .unit = size_unit,
     .least = 4 * kib,
     .most = most_bytes,
     .request_help = "As memory."},
    {.member = &Limits::file_bytes,
     .option = "max-file-size",
     .help = "the largest file that may be written",
     .keys = "execution.max_file_size",
     .title = "file size",
     .json_name = "max_file_bytes",
     .unit = size_unit,
     .least = 1,
     .most = most_bytes,
     .request_help = "As memory."},
    // A request has no stage, so it cannot lower this one.
    {.member = &Limits::stage_bytes,
     .option = "storage",
     .help = "what a stage, or an agent in a session, may hold",
     .keys = "resources.storage",
     .title = "staged writes",
     .json_name = "storage_bytes",
     .unit = size_unit,
     .least = 4 * kib,
     .most = most_bytes},
    {.member = &Limits::lifetime_ms,
     .option = "ttl",
     .help = "how long a live sandbox lasts (default: 24h)",
     .keys = "resources.ttl",
     .title = "lifetime",
     .json_name = "ttl_seconds",
     .unit = duration_unit,
     .least = 1,
     .most = year_ms,
     .request_help = "Of a live sandbox. Seconds, or such as \"2h\".",
     .is_for_live_sandbox = true},
    {.member = &Limits::idle_ms,
     .option = "idle-timeout",
     .help = "how long it lasts with no command (default: 1h)",
     .keys = "resources.idle_timeout",
     .title = "idle time",
     .json_name = "idle_timeout_seconds",
     .unit = duration_unit,
     .least = 1,
     .most = year_ms,
     .request_help = "Of a live sandbox. Seconds, or such as \"10m\".",
     .is_for_live_sandbox = true},
});

static_assert(sizeof(Limits) == all_limit_kinds.size() * sizeof(Sourced<Limit>), "each limit needs a row");

} // namespace

std::span<const LimitKind> limit_kinds() {
    return all_limit_kinds;
}

Strings request_fields_of(const LimitKind& kind) {
    if (kind.request_help.empty()) {
        return {};
    }
    Strings fields = {join(split(kind.option, "-"), "_")};
    add_once(fields, std::string(kind.json_name));
    return fields;
}

Limit parse_limit(const LimitKind& kind, std::string_view text) {
    if (lowercase(trim(text)) == "unlimited") {
        return std::nullopt;
    }
    const std::uint64_t value = kind.unit.parse(text);
    if (value < kind.least || value > kind.most) {
        throw InputError("{} is out of range: give {} to {}, or 'unlimited'", quote(text),
                         kind.unit.format(kind.least), kind.unit.format(kind.most));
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
    return limit ? kind.unit.format(*limit) : "unlimited";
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
