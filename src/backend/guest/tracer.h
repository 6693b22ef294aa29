#pragma once

// The notification handler's way to the calls on a kernel without seccomp notification, such as gVisor's.

#include "sandbox/notify/handler.h"

namespace agtsbx {

[[nodiscard]] bool kernel_can_notify();

/// gVisor before 2023 fails a stat with AT_NO_AUTOMOUNT, and so `ls -l`. If this kernel does, such calls
/// of this process go to its tracer, which takes the flag out.
void mend_stat_calls();

/// Follows a process and all that it starts. They die with the tracer, and a call that the filter hands over
/// fails in any process that has slipped away.
void start_tracing(pid_t process);

/// Whether a status that waitpid reports as a stop is one of job control, and not only the tracer's.
[[nodiscard]] bool is_job_stop(int status);

/// Lets a thread go on that waitpid has reported stopped, once the handler has decided on its call.
void resume_traced(pid_t thread, int status, SeccompNotifyHandler& notify_handler);

} // namespace agtsbx
