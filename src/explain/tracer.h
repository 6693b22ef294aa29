#pragma once

#include "os/fd.h"

#include <optional>
#include <string>

namespace agtsbx {

/// One thing that a traced run did.
struct TracedAccess {
    /// An exec is told twice: by the path that was started, and by the file that then runs.
    enum class Kind : char { look, read, write, started, running, processes };

    Kind kind = Kind::look;
    bool failed = false;
    std::string text; ///< An absolute path inside; or the most processes that there have been at once.
};

/// A process that follows init and all that it starts, by ptrace. Unlike a seccomp notification, a tracer's
/// stop cannot be interrupted, so no call fails that otherwise would not. The run dies with it.
class TracerProcess {
public:
    /// Returns once init is traced. Unless it `keeps_all`, only calls that a policy could have failed are
    /// told.
    TracerProcess(pid_t init, bool keeps_all);
    TracerProcess(const TracerProcess&) = delete;
    TracerProcess& operator=(const TracerProcess&) = delete;
    ~TracerProcess();

    /// -1 once it has ended.
    [[nodiscard]] int descriptor() const { return socket_.get(); }
    /// Never waits.
    [[nodiscard]] std::optional<TracedAccess> take();

private:
    Fd socket_;
    pid_t pid_ = 0;
};

} // namespace agtsbx
