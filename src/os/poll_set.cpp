#include "os/poll_set.h"

#include "base/error.h"

namespace agtsbx {

void PollSet::on_ready(int descriptor, short events, std::function<void()> handle) {
    if (descriptor >= 0) {
        descriptors_.push_back({descriptor, events, 0});
        handlers_.push_back(std::move(handle));
    }
}

void PollSet::at(Instant time, std::function<void()> handle) {
    timers_.emplace_back(time, std::move(handle));
}

void PollSet::wait() {
    Instant first = Instant::max();
    for (const auto& [time, handle] : timers_) {
        first = std::min(first, time);
    }
    const int ready = poll(descriptors_.data(), descriptors_.size(), poll_timeout(first));
    check(ready < 0 && errno == EINTR ? 0 : ready, "wait for events");
    for (std::size_t at = 0; at < descriptors_.size(); ++at) {
        if (descriptors_[at].revents != 0) {
            handlers_[at]();
        }
    }
    for (const auto& [time, handle] : timers_) {
        if (time <= Clock::now()) {
            handle();
        }
    }
}

int poll_now(int descriptor, short events) {
    pollfd request{descriptor, events, 0};
    return poll(&request, 1, 0) > 0 ? request.revents : 0;
}

} // namespace agtsbx
