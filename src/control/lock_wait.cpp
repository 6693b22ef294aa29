#include "control/lock_wait.h"

#include "base/digest.h"
#include "base/error.h"
#include "os/files.h"

#include <csignal>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

[[noreturn]] void exit_when_unlocked(int lock, int exit_pipe, pid_t parent) {
    try {
        // Above all the run's FIFO, which has to close when the run's own process dies.
        close_all_but({lock, exit_pipe});
    } catch (const SystemError&) {
        _exit(1);
    }
    _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && flock(lock, LOCK_SH) == 0 &&
                  flock(lock, LOCK_UN) == 0
              ? 0
              : 1);
}

} // namespace

std::string stage_lock_path(const std::string& state_folder, const std::string& stage) {
    return fmt::format("{}/stages/v1/.lock-{}", state_folder, stage);
}

std::string session_agent_lock_path(const std::string& state_folder, const std::string& session,
                                    const std::string& agent_id) {
    return fmt::format("{}/sessions/v1/{}/lock-{}", state_folder, session, sha256(agent_id));
}

void LockWait::watch(PollSet& round) {
    if (child_ == 0) {
        start_child();
    }
    if (child_ == 0) {
        // The lock is free again already, or no process could be made. The pause rules out a busy loop.
        round.at(Clock::now() + Milliseconds(20), [] {});
    }
    round.on_ready(child_exit_.get(), POLLIN, [this] { end_child(); });
}

void LockWait::start_child() {
    const Fd lock(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!lock || flock(lock.get(), LOCK_SH | LOCK_NB) == 0) {
        return;
    }
    auto [read_end, write_end] = make_pipe();
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        exit_when_unlocked(lock.get(), write_end.get(), parent);
    }
    if (child > 0) {
        child_ = child;
        child_exit_ = std::move(read_end);
    }
}

void LockWait::end_child() {
    if (child_ > 0) {
        kill(child_, SIGKILL);
        waitpid(std::exchange(child_, 0), nullptr, 0);
        child_exit_.reset();
    }
}

} // namespace agtsbx
