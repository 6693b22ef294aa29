#pragma once

// How the guest prepares itself and the command.

#include "backend/guest/link.h"
#include "backend/guest/setup.h"
#include "sandbox/init/spawn.h"

namespace agtsbx {

/// Becomes the plan's user, without privileges, and closed to the command.
void confine_guest(const Plan& plan);

/// The command's ends of its standard streams. The other ends are given to the link.
class CommandStreams {
public:
    CommandStreams(const GuestSetup& setup, GuestLink& link);

    /// In the command's process, which also gets a process group of its own.
    void install() const;
    [[nodiscard]] bool has_terminal() const { return static_cast<bool>(terminal_); }
    /// Once the last step has them, so that the other ends see them close.
    void let_go() { ends_ = {}; }
    void resize(std::string_view window_size) const;
    [[nodiscard]] FileId standard_error() const { return standard_error_; }

private:
    std::array<Fd, 3> ends_;
    Fd terminal_; ///< The command's side of it.
    FileId standard_error_;
};

/// A step's process, which has its filter and waits for `begin`.
struct StartedStep {
    pid_t pid;
    Channel channel; ///< Tells if the exec fails.
    Fd listener;     ///< Empty if the process is traced.
};

/// `prepare` is called first in the new process, with the descriptor that it must keep.
[[nodiscard]] StartedStep start_step(const Plan& plan, const Step& step, const StartOptions& options,
                                     const std::function<void(int kept)>& prepare);

/// The signal that a key sends on that terminal, or 0. gVisor's terminals do not send it by themselves.
[[nodiscard]] int signal_of_key(int terminal, char key);

} // namespace agtsbx
