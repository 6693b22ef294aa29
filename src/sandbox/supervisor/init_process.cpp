#include "sandbox/supervisor/init_process.h"

#include "base/error.h"
#include "os/process_title.h"
#include "os/processes.h"

#include <csignal>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace agtsbx {

Cloned clone_init(bool with_namespaces, const Cgroup* cgroup) {
    // Init makes the cgroup namespace itself, and is sent the network namespace.
    constexpr std::uint64_t namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;
    const std::uint64_t flags = with_namespaces ? namespaces : 0;
    if (cgroup != nullptr && cgroup->clone_target() >= 0) {
        clone_args arguments{};
        arguments.flags = flags | CLONE_INTO_CGROUP;
        arguments.exit_signal = SIGCHLD;
        arguments.cgroup = static_cast<unsigned>(cgroup->clone_target());
        if (const long pid = syscall(SYS_clone3, &arguments, sizeof arguments); pid >= 0) {
            return {static_cast<pid_t>(pid), true};
        }
    }
    const long pid = syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
    return {static_cast<pid_t>(check(pid, "make the namespaces")), false};
}

InitProcess::InitProcess(pid_t pid, const Backend& backend) : pid_(pid), backend_(backend) {
    // Without a PID namespace the command sees the supervisor too.
    if (!backend_.has_namespaces) {
        erase_own_arguments();
    }
}

InitProcess::~InitProcess() {
    if (pid_ > 0) {
        kill();
        reap();
    }
}

void InitProcess::kill() const {
    if (pid_ > 0) {
        ::kill(pid_, SIGKILL); // Its id cannot be reused before it is reaped.
    }
}

rusage InitProcess::reap() {
    rusage usage{};
    while (wait4(pid_, nullptr, 0, &usage) < 0 && errno == EINTR) {
    }
    pid_ = -1;
    // A PID namespace dies with its init. Without one, the orphans have come to this process.
    if (!backend_.has_namespaces) {
        kill_descendants();
    }
    return usage;
}

InitAffinity::InitAffinity(pid_t init) : init_(init) {
    const int own = sched_getcpu();
    if (own >= 0 && sched_getaffinity(0, sizeof allowed_, &allowed_) == 0 && CPU_COUNT(&allowed_) > 1) {
        cpu_set_t others = allowed_;
        CPU_CLR(own, &others);
        is_kept_off_ = sched_setaffinity(init_, sizeof others, &others) == 0;
    }
}

void InitAffinity::end() const {
    check(is_kept_off_ ? sched_setaffinity(init_, sizeof allowed_, &allowed_) : 0,
          "give init its processors back");
}

} // namespace agtsbx
