#include "os/helper_process.h"

#include "base/error.h"
#include "os/child_stack.h"

#include <csignal>
#include <sched.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

struct Task {
    const std::function<void()>& work;
    std::exception_ptr failure = nullptr;
    bool returned = false;
};

int run_task(void* shared) {
    Task& task = *static_cast<Task*>(shared);
    try {
        task.work();
    } catch (...) {
        task.failure = std::current_exception();
    }
    task.returned = true;
    return 0;
}

} // namespace

void in_helper_process(int clone_flags, const std::function<void()>& work,
                       const std::function<void(pid_t)>& afterwards) {
    Task task{work};
    const ChildStack stack;
    const pid_t pid = check(
        clone(run_task, stack.top(), clone_flags | CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, &task),
        "start a helper process");
    if (afterwards) {
        afterwards(pid);
    }
    waitpid(pid, nullptr, 0);
    if (task.failure) {
        std::rethrow_exception(task.failure);
    }
    if (!task.returned) {
        throw SystemError(EINTR, "finish the work of a helper process");
    }
}

} // namespace agtsbx
