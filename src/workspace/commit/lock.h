#pragma once

#include "os/fd.h"

#include <string>
#include <vector>

namespace agtsbx {

/// While this exists, no other commit writes to the workspace, to a folder around it or to one inside it. The
/// lock is on those folders themselves, so it also holds against other users and other state folders.
class CommitLock {
public:
    /// Waits for the commits that are in the way. Throws if that takes minutes.
    explicit CommitLock(const std::string& workspace);

private:
    [[nodiscard]] bool try_lock() const;

    std::vector<Fd> folders_; ///< The workspace, and then each folder above it that can be opened.
};

} // namespace agtsbx
