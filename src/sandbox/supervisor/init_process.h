#pragma once

#include "sandbox/limits/cgroup.h"

#include <sched.h>
#include <sys/resource.h>

namespace agtsbx {

struct Cloned {
    pid_t pid;
    bool in_cgroup;
};

/// Like fork. Being cloned into a cgroup is far quicker than being moved there, but containers refuse clone3.
[[nodiscard]] Cloned clone_init(bool with_namespaces, const Cgroup* cgroup);

/// The sandbox's init, as the supervisor holds it. It is killed and reaped with this object at the latest.
class InitProcess {
public:
    InitProcess(pid_t pid, const Backend& backend);
    InitProcess(const InitProcess&) = delete;
    InitProcess& operator=(const InitProcess&) = delete;
    ~InitProcess();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Its number in the /proc that it hands over.
    [[nodiscard]] pid_t pid_inside() const { return backend_.builds_root ? 1 : pid_; }
    void kill() const;
    /// Returns once every process of the run is dead.
    rusage reap();

private:
    pid_t pid_;
    Backend backend_;
};

/// Init and the supervisor each have a few milliseconds of work at first. Left alone, the scheduler has init
/// wait for the processor that woke it, so it is kept off that one for a while.
class InitAffinity {
public:
    explicit InitAffinity(pid_t init);
    /// The command inherits init's processors, so this comes before init may go on.
    void end() const;

private:
    pid_t init_;
    cpu_set_t allowed_{};
    bool is_kept_off_ = false;
};

} // namespace agtsbx
