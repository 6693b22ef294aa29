#pragma once

// Waiting for the lock of a stage, or of one agent's writes in a session.

#include "os/fd.h"
#include "os/poll_set.h"

#include <string>

namespace agtsbx {

[[nodiscard]] std::string stage_lock_path(const std::string& state_folder, const std::string& stage);
[[nodiscard]] std::string session_agent_lock_path(const std::string& state_folder, const std::string& session,
                                                  const std::string& agent_id);

/// Wakes a round of waiting when a file's flock is released, however its holder ends. It does not take the
/// lock. poll(2) cannot wait for one, so a child process blocks in flock(2), and exits when that returns.
class LockWait {
public:
    explicit LockWait(std::string path) : path_(std::move(path)) {}
    LockWait(const LockWait&) = delete;
    LockWait& operator=(const LockWait&) = delete;
    ~LockWait() { end_child(); }

    void watch(PollSet& round);

private:
    void start_child();
    void end_child();

    std::string path_;
    pid_t child_ = 0;
    Fd child_exit_; ///< A pipe whose other end only the child has.
};

} // namespace agtsbx
