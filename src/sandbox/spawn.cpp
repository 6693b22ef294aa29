#include "sandbox/spawn.h"

#include "base/child_stack.h"
#include "network/workers.h"
#include "sandbox/processes.h"

#include <array>
#include <csignal>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

/// Shared with the child, which borrows init's memory until its exec and so allocates nothing.
struct Launch {
    const Plan& plan;
    const StartOptions& options;
    const char* program;
    std::vector<char*> argv;
    std::vector<char*> environment;
    Limit tasks;
    const char* failed_attempt = nullptr;
    int error = 0;
};

bool lower_limit(int resource, Limit value) {
    rlimit limit{};
    if (!value || getrlimit(resource, &limit) != 0) {
        return !value;
    }
    limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_max, *value);
    return setrlimit(resource, &limit) == 0;
}

/// Runtimes count the processors that they may run on. The scheduler has just picked an idle one for
/// this process, so starting from there spreads runs over the machine.
bool keep_to_cpus(unsigned wanted) {
    cpu_set_t allowed{};
    cpu_set_t chosen{};
    if (wanted == 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return true;
    }
    const int first = std::max(sched_getcpu(), 0);
    for (int offset = 0; offset < CPU_SETSIZE && static_cast<unsigned>(CPU_COUNT(&chosen)) < wanted;
         ++offset) {
        if (const int cpu = (first + offset) % CPU_SETSIZE; CPU_ISSET(cpu, &allowed)) {
            CPU_SET(cpu, &chosen);
        }
    }
    return sched_setaffinity(0, sizeof chosen, &chosen) == 0;
}

bool lower_priority() {
    constexpr int low_priority = 10;
    return setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), low_priority)) == 0;
}

bool take_foreground() {
    const int terminal = isatty(STDIN_FILENO) != 0    ? STDIN_FILENO
                         : isatty(STDOUT_FILENO) != 0 ? STDOUT_FILENO
                                                      : STDERR_FILENO;
    return setpgid(0, 0) == 0 && tcsetpgrp(terminal, getpid()) == 0;
}

void reset_signals() {
    // The kernel's own call, since libc will not touch the two signals that its posix_spawn leaves ignored.
    constexpr std::array<std::uint64_t, 4> default_action{};
    for (int number = 1; number < NSIG; ++number) {
        syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, sizeof(std::uint64_t));
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// Returns what could not be done, or null.
const char* confine(const Launch& launch) {
    const Limits& limits = launch.plan.limits;
    const StartOptions& options = launch.options;
    if (options.has_terminal && !take_foreground()) {
        return "put the command in the foreground";
    }
    if (!keep_to_cpus(launch.plan.cpus) ||
        (options.no_cpu_cgroup && limits.cpu_thousandths.value && !lower_priority())) {
        return "set the command's share of the processors";
    }
    if (!lower_limit(RLIMIT_NOFILE, limits.open_files.value) ||
        !lower_limit(RLIMIT_FSIZE, limits.file_bytes.value) || !lower_limit(RLIMIT_NPROC, launch.tasks) ||
        !lower_limit(RLIMIT_CORE, 0) || !lower_limit(RLIMIT_RTPRIO, 0) || !lower_limit(RLIMIT_NICE, 0)) {
        return "set the command's limits";
    }
    if (options.landlock_ruleset &&
        syscall(SYS_landlock_restrict_self, options.landlock_ruleset.get(), 0) != 0) {
        return "enter the Landlock ruleset";
    }
    return nullptr;
}

int become_command(void* shared) {
    Launch& launch = *static_cast<Launch*>(shared);
    launch.failed_attempt = confine(launch);
    if (launch.failed_attempt == nullptr) {
        reset_signals();
        execve(launch.program, launch.argv.data(), launch.environment.data());
    }
    launch.error = errno;
    _exit(exit_status::not_run);
}

} // namespace

Spawned spawn_step(const Plan& plan, const Step& step, const StartOptions& options) {
    Strings argv = step.argv;
    Strings environment;
    for (const auto& [name, value] : plan.environment) {
        environment.push_back(fmt::format("{}={}", name, value));
    }
    Launch launch{plan,
                  options,
                  step.program.c_str(),
                  pointers_to(argv),
                  pointers_to(environment),
                  task_bound(plan.limits)};
    // The kernel counts a user's tasks for each user namespace, so without one the caller's are in it.
    if (launch.tasks && plan.backend != Backend::native) {
        *launch.tasks += count_own_tasks();
    }
    // The gateway that serves published ports is in this user namespace, with a thread for each connection.
    if (launch.tasks && !plan.network.published_ports.empty()) {
        *launch.tasks += most_connections;
    }

    const ChildStack stack;
    const pid_t pid = check(clone(become_command, stack.top(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch),
                            "start the command");
    if (launch.failed_attempt != nullptr) {
        throw SystemError(launch.error, launch.failed_attempt);
    }
    return {pid, launch.error};
}

} // namespace agtsbx
