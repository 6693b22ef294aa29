#include "backend/guest/tracer.h"

#include "os/registers.h"
#include "sandbox/init/lockdown.h"
#include "seccomp/stages.h"

#include <csignal>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

/// Returns whether the thread may go on.
bool answer_call(pid_t thread, SeccompNotifyHandler& notify_handler) {
    std::optional<StoppedCall> stopped = StoppedCall::of(thread);
    if (!stopped) {
        return false;
    }
    seccomp_notif call{};
    call.pid = thread;
    call.data.nr = stopped->number();
    std::ranges::copy(stopped->arguments(), call.data.args);
    if (call.data.nr == SYS_statx || call.data.nr == SYS_newfstatat) {
        const unsigned flags = call.data.nr == SYS_statx ? 2 : 3;
        return stopped->change_argument(flags, call.data.args[flags] & ~std::uint64_t{AT_NO_AUTOMOUNT});
    }
    const SeccompNotifyHandler::Answer answer = notify_handler.decide(call);
    return !notify_handler.is_fatal() && (!answer || stopped->answer(*answer));
}

} // namespace

bool kernel_can_notify() {
    const std::uint32_t action = SECCOMP_RET_USER_NOTIF;
    static const bool can = syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
    return can;
}

void mend_stat_calls() {
    if (FileStatus status{}; fstatat(AT_FDCWD, "/", &status, AT_NO_AUTOMOUNT) != 0) {
        const SyscallRules rules = {{"statx", {{2, AT_NO_AUTOMOUNT, AT_NO_AUTOMOUNT}}},
                                    {"newfstatat", {{3, AT_NO_AUTOMOUNT, AT_NO_AUTOMOUNT}}}};
        check(load_filter(compile_stage(stage_rules(rules), SECCOMP_RET_TRACE, SCMP_ACT_ALLOW,
                                        seccomp_arch_native())),
              "load a filter");
    }
}

void start_tracing(pid_t process) {
    constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                             PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    check(ptrace(PTRACE_SEIZE, process, 0L, options), "trace the command");
}

bool is_job_stop(int status) {
    return kernel_can_notify() || (status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP);
}

void resume_traced(pid_t thread, int status, SeccompNotifyHandler& notify_handler) {
    const int event = status >> 16;
    const long signal = WSTOPSIG(status);
    if (event == PTRACE_EVENT_SECCOMP && !answer_call(thread, notify_handler)) {
        return;
    }
    ptrace(is_job_stop(status) ? PTRACE_LISTEN : PTRACE_CONT, thread, 0L, event == 0 ? signal : 0L);
}

} // namespace agtsbx
