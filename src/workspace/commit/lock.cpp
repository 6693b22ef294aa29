// flock would be simpler, but `flock . COMMAND` is a common way to run a script, and its commits would wait
// forever. A folder takes only shared record locks, so each commit sets its own and then looks for others'.

#include "workspace/commit/lock.h"

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"
#include "os/log.h"

#include <random>
#include <thread>

namespace agtsbx {
namespace {

// Which byte of a folder is locked.
constexpr off_t commit_is_here = 0;
constexpr off_t commit_is_beneath = 1;

/// Returns the type of lock that the kernel leaves in the request.
short lock_byte(const Fd& folder, int command, short type, off_t byte) {
    struct flock range {};
    range.l_type = type;
    range.l_start = byte;
    range.l_len = 1;
    check(fcntl(folder.get(), command, &range), "lock the workspace");
    return range.l_type;
}

bool is_locked_by_another(const Fd& folder, off_t byte) {
    return lock_byte(folder, F_OFD_GETLK, F_WRLCK, byte) != F_UNLCK;
}

} // namespace

CommitLock::CommitLock(const std::string& workspace) {
    folders_.emplace_back(
        check(open_without_links(workspace, O_RDONLY | O_DIRECTORY).release(), "open {}", workspace));
    for (std::string path = workspace; path != "/";) {
        path = parent_of(path);
        if (Fd folder = open_without_links(path, O_RDONLY | O_DIRECTORY)) {
            folders_.push_back(std::move(folder));
        }
    }
    // Two commits may both step back, so each pauses for a time of its own.
    std::minstd_rand chance(getpid());
    constexpr std::chrono::minutes patience(5);
    const Instant deadline = Clock::now() + patience;
    for (int tries = 1; !try_lock(); ++tries) {
        if (tries == 40) {
            Log().warning("waiting for another commit to " + workspace);
        }
        if (Clock::now() > deadline) {
            throw Error(Reason::host_error,
                        fmt::format("nothing was committed: for {} minutes another commit, or some other "
                                    "program, has held a lock on {} or on a folder above it",
                                    patience.count(), workspace));
        }
        std::this_thread::sleep_for(Milliseconds(1 + chance() % 50));
    }
}

bool CommitLock::try_lock() const {
    const auto set_all = [this](short type) {
        for (const Fd& folder : folders_) {
            lock_byte(folder, F_OFD_SETLK, type,
                      &folder == &folders_.front() ? commit_is_here : commit_is_beneath);
        }
    };
    set_all(F_RDLCK);
    const bool is_free = !is_locked_by_another(folders_.front(), commit_is_beneath) &&
                         std::ranges::none_of(folders_, [](const Fd& folder) {
                             return is_locked_by_another(folder, commit_is_here);
                         });
    if (!is_free) {
        set_all(F_UNLCK);
    }
    return is_free;
}

} // namespace agtsbx
