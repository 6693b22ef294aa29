#include "sandbox/limits/watchdog.h"

#include "base/units.h"
#include "sandbox/protocol/endings.h"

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
    : plan_(plan), limits_(plan.limits), counts_processes_(counts_processes), cgroup_(cgroup),
      processes_(processes), memory_(processes, handles, plan.backend.has_namespaces),
      next_inspection_(Clock::now() + pause_after({})) {}

std::optional<Ending> Watchdog::inspect() {
    const Instant start = Clock::now();
    std::optional<Ending> breach = check_processes();
    if (!breach && !cgroup_.abilities().memory) {
        breach = check_memory();
    } else if (!breach && spares_sandbox(plan_, Reason::memory_limit)) {
        breach = check_cgroup_memory();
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

std::set<pid_t> Watchdog::monitors_among(const std::vector<ProcessState>& all) const {
    std::set<pid_t> monitors;
    for (const ProcessState& state : all) {
        if (is_monitor(state)) {
            monitors.insert(state.pid);
        }
    }
    return monitors;
}

std::optional<Ending> Watchdog::kill_for(const Ending& breach, const std::set<pid_t>& victims) {
    if (victims.empty() || !spares_sandbox(plan_, breach.reason)) {
        return breach;
    }
    on_kill(breach);
    for (const pid_t pid : victims) {
        processes_.kill(pid);
    }
    return std::nullopt;
}

std::optional<Ending> Watchdog::check_processes() {
    const Limit limit = limits_.processes.value;
    if (!limit || !counts_processes_ || processes_.pids().size() <= *limit) {
        return std::nullopt;
    }
    const std::vector<ProcessState> all = processes_.states();
    const std::set<pid_t> victims = victims_for_processes(all, monitors_among(all), *limit);
    return victims.empty() ? std::nullopt : kill_for(process_ending(limits_, "processes"), victims);
}

std::optional<Ending> Watchdog::check_cgroup_memory() {
    if (!spares_sandbox(plan_, Reason::memory_limit)) {
        return cgroup_.ran_out_of_memory() ? std::optional(memory_ending(limits_)) : std::nullopt;
    }
    if (const std::uint64_t kills = cgroup_.memory_kills(); kills > std::exchange(memory_kills_, kills)) {
        on_kill(memory_ending(limits_));
    }
    return std::nullopt;
}

std::optional<Ending> Watchdog::check_memory() {
    const std::uint64_t limit = limits_.memory_bytes.value.value_or(UINT64_MAX);
    last_memory_ = memory_.sample(std::min(peak_memory_, limit));
    // Before the second sample, so that a victim which is still dying is not followed by another.
    const std::vector<ProcessState> all =
        last_memory_ > limit ? processes_.states() : std::vector<ProcessState>();
    if (last_memory_ > limit) {
        // Processes are read one after another, so a page can be counted twice while one forks or ends.
        last_memory_ = std::min(last_memory_, memory_.sample(limit));
    }
    peak_memory_ = std::max(peak_memory_, last_memory_);
    return last_memory_ > limit
               ? kill_for(memory_ending(limits_), victims_for_memory(all, monitors_among(all)))
               : std::nullopt;
}

void Watchdog::sample_cpu() {
    // Init first: a child that it reaps in between is then missed once, and not counted twice.
    std::uint64_t accounted = processes_.init_state().reaped_cpu_ticks;
    std::map<pid_t, std::uint64_t> now;
    tasks_ = 0;
    recent_ticks_.clear();
    for (const ProcessState& state : processes_.states()) {
        accounted += state.cpu_ticks + state.reaped_cpu_ticks;
        tasks_ += state.threads;
        // The kernel forgets a child that nobody waits for, so what was seen of each is added up too.
        seen_ticks_ += recent_ticks_[state.pid] =
            state.cpu_ticks - std::min(state.cpu_ticks, last_ticks_[state.pid]);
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
    // Seen from outside an engine, a command cannot be told from the engine. The guest holds the budget then.
    if (plan_.is_live && share && !cgroup_.abilities().cpu && counts_processes_) {
        return check_refilling_cpu_budget(static_cast<double>(*share) / 1000);
    }
    if (cgroup_.abilities().cpu || !share || !timeout || plan_.is_live) {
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

/// The budget is that of a run, and each second gives the share back.
std::optional<Ending> Watchdog::check_refilling_cpu_budget(double share) {
    const double budget =
        share * static_cast<double>(limits_.timeout_ms.value.value_or(minute_ms)) / second_ms;
    const double refill = share * seconds_since(std::exchange(debt_counted_at_, Clock::now()));
    const double used = cpu_seconds_ - std::exchange(counted_cpu_seconds_, cpu_seconds_);
    cpu_debt_ = std::max(cpu_debt_ - refill, 0.0) + used;
    if (cpu_debt_ <= budget || used <= refill) {
        return std::nullopt;
    }
    const Ending breach{
        Outcome::timeout,
        exit_status::timed_out,
        Reason::cpu_time,
        fmt::format(
            "timed out: the sandbox used more CPU time than its share of {} gives; raise it with --cpu",
            describe_limit(limits_.cpu_thousandths, format_thousandths)),
        {}};
    // Processes that are too short-lived to be seen leave no victim, and the debt then grows.
    constexpr double least_overdraft = 5;
    if (cpu_debt_ > budget + std::max(budget, least_overdraft)) {
        return breach;
    }
    const std::set<pid_t> victims = victims_for_cpu(processes_.states(), recent_ticks_);
    return victims.empty() ? std::nullopt : kill_for(breach, victims);
}

Usage Watchdog::usage(const rusage& reaped) const {
    const Usage of_reaped = usage_in(reaped);
    return {.cpu_seconds = cgroup_.cpu_seconds().value_or(std::max(cpu_seconds_, of_reaped.cpu_seconds)),
            .peak_memory_bytes =
                cgroup_.peak_memory().value_or(std::max(peak_memory_, of_reaped.peak_memory_bytes))};
}

} // namespace agtsbx
