#include "govern/state_watch.h"

#include "base/units.h"

#include <array>
#include <sys/inotify.h>
#include <tuple>

namespace agtsbx {

StateWatch::StateWatch(const std::string& state_folder) : inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
    if (inotify_ && inotify_add_watch(inotify_.get(), state_folder.c_str(), IN_MODIFY) < 0) {
        inotify_.reset();
    }
}

void StateWatch::watch(PollSet& round, const std::function<void()>& on_change) const {
    if (!inotify_) {
        round.at(Clock::now() + Milliseconds(100), on_change);
    }
    round.on_ready(inotify_.get(), POLLIN, [this, on_change] {
        std::array<char, 16 * kib> events;
        std::ignore = read(inotify_.get(), events.data(), events.size());
        on_change();
    });
}

} // namespace agtsbx
