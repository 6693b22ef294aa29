#include "sandbox/limits/watchdog.h"

#include "base/units.h"

#include <csignal>

namespace agtsbx {
namespace {

constexpr Milliseconds shortest_pause(5);
constexpr Milliseconds longest_pause(50);

std::string describe_limit(const Sourced<Limit>& limit, std::string (*format)(std::uint64_t)) {
    return fmt::format("{} ({})", format(limit.value.value_or(0)), limit.origin);
}

Ending memory_ending(const Limits& limits) {
    const std::string cause = limits.memory_bytes.value ? "it needed more memory than " +
                                                              describe_limit(limits.memory_bytes, format_size)
                                                        : "the caller's own memory ran out";
    return {Outcome::out_of_memory, exit_status::killed, Reason::memory_limit,
            "killed: " + cause + "; raise it with --memory", SIGKILL};
}

Ending process_ending(const Limits& limits, std::string_view what) {
    return {Outcome::killed, exit_status::killed, Reason::process_limit,
            fmt::format("killed: it had too many {} for a limit of {}; raise it with --max-processes", what,
                        describe_limit(limits.processes, format_count)),
            SIGKILL};
}

double seconds_in(const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

} // namespace

Ending timeout_ending(const Limits& limits) {
    return {Outcome::timeout,
            exit_status::timed_out,
            Reason::wall_time,
            fmt::format("timed out after {}; raise it with --timeout",
                        describe_limit(limits.timeout_ms, format_duration)),
            {}};
}

Watchdog::Watchdog(const Plan& plan, const Cgroup& cgroup, const ProcessTable& processes,
                   const Handles& handles, bool counts_processes)
    : limits_(plan.limits), counts_processes_(counts_processes), cgroup_(cgroup), processes_(processes),
      memory_(processes, handles, plan.backend.has_namespaces),
      next_inspection_(Clock::now() + pause_after({})) {}

std::optional<Ending> Watchdog::inspect() {
    const Instant start = Clock::now();
    std::optional<Ending> breach = check_processes();
    if (!breach && !cgroup_.abilities().memory) {
        breach = check_memory();
    }
    if (!breach && !cgroup_.abilities().all()) {
        breach = check_tasks_and_cpu();
    }
    next_inspection_ = Clock::now() + pause_after(Clock::now() - start);
    return breach;
}

/// Sooner the nearer the run is to its memory limit, and never so soon that inspecting takes over.
Milliseconds Watchdog::pause_after(Clock::duration inspection) const {
    Milliseconds pause = longest_pause;
    if (const Limit limit = limits_.memory_bytes.value; limit && !cgroup_.abilities().memory) {
        constexpr std::uint64_t fastest_bytes_per_millisecond = 8 * mib;
        const std::uint64_t room = *limit - std::min(*limit, last_memory_);
        pause = std::clamp(Milliseconds(room / fastest_bytes_per_millisecond), shortest_pause, longest_pause);
    }
    constexpr int idle_per_busy = 4;
    constexpr Milliseconds longest_rest(250);
    return std::max(pause,
                    std::min(std::chrono::ceil<Milliseconds>(inspection * idle_per_busy), longest_rest));
}

std::optional<Ending> Watchdog::check_processes() const {
    const Limit limit = limits_.processes.value;
    if (!limit || !counts_processes_ || processes_.pids().size() <= *limit) {
        return std::nullopt;
    }
    const auto alive = std::ranges::count_if(processes_.states(), &ProcessState::alive);
    return static_cast<std::uint64_t>(alive) > *limit ? std::optional(process_ending(limits_, "processes"))
                                                      : std::nullopt;
}

std::optional<Ending> Watchdog::check_cgroup_memory() const {
    return cgroup_.ran_out_of_memory() ? std::optional(memory_ending(limits_)) : std::nullopt;
}

std::optional<Ending> Watchdog::check_memory() {
    const std::uint64_t limit = limits_.memory_bytes.value.value_or(UINT64_MAX);
    last_memory_ = memory_.sample(std::min(peak_memory_, limit));
    if (last_memory_ > limit) {
        // Processes are read one after another, so a page can be counted twice while one forks or ends.
        last_memory_ = std::min(last_memory_, memory_.sample(limit));
    }
    peak_memory_ = std::max(peak_memory_, last_memory_);
    return last_memory_ > limit ? std::optional(memory_ending(limits_)) : std::nullopt;
}

void Watchdog::sample_cpu() {
    // Init first: a child that it reaps in between is then missed once, and not counted twice.
    std::uint64_t accounted = processes_.init_state().reaped_cpu_ticks;
    std::map<pid_t, std::uint64_t> now;
    tasks_ = 0;
    for (const ProcessState& state : processes_.states()) {
        accounted += state.cpu_ticks + state.reaped_cpu_ticks;
        tasks_ += state.threads;
        // The kernel forgets a child that nobody waits for, so what was seen of each is added up too.
        seen_ticks_ += state.cpu_ticks - std::min(state.cpu_ticks, last_ticks_[state.pid]);
        now[state.pid] = state.cpu_ticks;
    }
    last_ticks_ = std::move(now);
    const auto ticks = static_cast<double>(std::max(accounted, seen_ticks_));
    cpu_seconds_ = std::max(cpu_seconds_, ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

std::optional<Ending> Watchdog::check_tasks_and_cpu() {
    sample_cpu();
    // RLIMIT_NPROC stops the others before this, but does not bind the host's root.
    if (tasks_ > task_bound(limits_).value_or(UINT64_MAX)) {
        return process_ending(limits_, "threads");
    }
    const Limit share = limits_.cpu_thousandths.value;
    const Limit timeout = limits_.timeout_ms.value;
    if (cgroup_.abilities().cpu || !share || !timeout) {
        return std::nullopt;
    }
    const std::uint64_t budget_ms = *share * *timeout / 1000;
    if (cpu_seconds_ * 1000 <= static_cast<double>(budget_ms)) {
        return std::nullopt;
    }
    return Ending{
        Outcome::timeout,
        exit_status::timed_out,
        Reason::cpu_time,
        fmt::format("timed out: it used its {} of CPU time, which is the share {} of the timeout; raise it "
                    "with --cpu or --timeout",
                    format_duration(budget_ms), describe_limit(limits_.cpu_thousandths, format_thousandths)),
        {}};
}

Usage Watchdog::usage(const rusage& reaped) const {
    const double reaped_seconds = seconds_in(reaped.ru_utime) + seconds_in(reaped.ru_stime);
    const std::uint64_t largest_process = static_cast<std::uint64_t>(reaped.ru_maxrss) * kib;
    return {.cpu_seconds = cgroup_.cpu_seconds().value_or(std::max(cpu_seconds_, reaped_seconds)),
            .peak_memory_bytes = cgroup_.peak_memory().value_or(std::max(peak_memory_, largest_process))};
}

} // namespace agtsbx
