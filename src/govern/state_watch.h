#pragma once

#include "os/fd.h"
#include "os/poll_set.h"

#include <string>

namespace agtsbx {

/// Tells when any process may have added an event to the audit trail. It relies on the saved head, which is
/// written in the state folder after each such commit.
class StateWatch {
public:
    explicit StateWatch(const std::string& state_folder);

    void watch(PollSet& round, const std::function<void()>& on_change) const;

private:
    Fd inotify_; ///< Empty if the user's inotify instances are used up. A timer then stands in.
};

} // namespace agtsbx
