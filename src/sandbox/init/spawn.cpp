#include "sandbox/init/spawn.h"

#include "gateway/relay/workers.h"
#include "os/child_stack.h"
#include "os/processes.h"
#include "seccomp/compile.h"
#include "seccomp/file_calls.h"
#include "seccomp/file_growth.h"

#include <array>
#include <csignal>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

Limit most_tasks(const Plan& plan) {
    Limit tasks = task_bound(plan.limits);
    // The kernel counts a user's tasks for each user namespace. Docker makes none, and has a cgroup for this.
    if (!tasks || plan.backend.has_image) {
        return std::nullopt;
    }
    *tasks += !plan.backend.has_namespaces ? count_own_tasks() : 0;
    // The gateway that serves published ports is in this user namespace, with a thread for each connection.
    return *tasks + (plan.network.published_ports.empty() ? 0 : most_connections);
}

BpfProgram growth_filter_for(const Plan& plan) {
    const Limit file_bytes = plan.limits.file_bytes.value;
    return file_bytes ? compile_growth_filter(*file_bytes) : BpfProgram();
}

/// Shared with the child, which borrows init's memory until its exec and so allocates nothing.
struct Launch {
    const Plan& plan;
    const StartOptions& options;
    Step step;
    Strings assignments = assignments_in(options.environment ? *options.environment : plan.environment);
    std::vector<char*> argv = pointers_to(step.argv);
    std::vector<char*> environment = pointers_to(assignments);
    BpfProgram file_growth = options.inherits_growth_filter ? BpfProgram() : growth_filter_for(plan);
    BpfProgram file_trace = plan.monitoring.files ? compile_file_trace() : BpfProgram();
    BpfProgram allowlist = program_from(plan.custom_filter.allowlist);
    Limit tasks = most_tasks(plan);
    const char* failed_attempt = nullptr;
    int error = 0;

    /// The errno of the exec, or 0.
    [[nodiscard]] int outcome() const {
        if (failed_attempt != nullptr) {
            throw SystemError(error, failed_attempt);
        }
        return error;
    }
};

bool lower_limit(int resource, Limit value) {
    rlimit limit{};
    if (!value || getrlimit(resource, &limit) != 0) {
        return !value;
    }
    const rlim_t wanted = std::min<rlim_t>(limit.rlim_max, *value);
    const rlimit lowered{wanted, wanted};
    // gVisor refuses to set the limits that it does not have, even to what they are.
    return (limit.rlim_cur == wanted && limit.rlim_max == wanted) || setrlimit(resource, &lowered) == 0;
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

bool stack_filter(BpfProgram& instructions) {
    const sock_fprog program{static_cast<unsigned short>(instructions.size()), instructions.data()};
    return instructions.empty() || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

/// Returns what could not be done, or null.
const char* confine(Launch& launch) {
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
    reset_signals();
    if (!stack_filter(launch.file_growth)) {
        return "load the filter for --max-file-size";
    }
    if (!stack_filter(launch.file_trace)) {
        return "load the filter for --trace";
    }
    // Last, and for the command alone: a file's allowlist need not hold what agtsbx itself calls.
    if (!stack_filter(launch.allowlist)) {
        return "load the --seccomp filter";
    }
    return nullptr;
}

void try_to_become_command(Launch& launch) {
    launch.failed_attempt = confine(launch);
    if (launch.failed_attempt == nullptr) {
        execve(launch.step.program.c_str(), launch.argv.data(), launch.environment.data());
    }
    launch.error = errno;
}

} // namespace

void install_growth_filter(const Plan& plan) {
    BpfProgram filter = growth_filter_for(plan);
    check(stack_filter(filter) ? 0 : -1, "load the filter for --max-file-size");
}

Spawned spawn_step(const Plan& plan, const Step& step, const StartOptions& options) {
    Launch launch{plan, options, step};
    const auto child = [](void* shared) -> int {
        try_to_become_command(*static_cast<Launch*>(shared));
        _exit(exit_status::not_run);
    };
    const ChildStack stack;
    const pid_t pid =
        check(clone(child, stack.top(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch), "start the command");
    return {pid, launch.outcome()};
}

int exec_step(const Plan& plan, const Step& step, const StartOptions& options) {
    Launch launch{plan, options, step};
    try_to_become_command(launch);
    return launch.outcome();
}

} // namespace agtsbx
