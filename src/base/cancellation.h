#pragma once

// Lets long work on the file system be ended from outside, without each loop having to provide for it.

#include "base/clock.h"

#include <exception>
#include <functional>

namespace agtsbx {

/// While one exists, this thread's cancellation points call `poll` every few milliseconds. It ends the
/// work by throwing. Work that finishes sooner never calls it.
class CancellationScope {
public:
    explicit CancellationScope(std::function<void()> poll);
    CancellationScope(const CancellationScope&) = delete;
    CancellationScope& operator=(const CancellationScope&) = delete;
    ~CancellationScope();

    static constexpr Milliseconds interval{20};

private:
    friend void cancellation_point();

    std::function<void()> poll_;
    CancellationScope* outer_;
    Instant next_poll_ = Clock::now() + interval;
    std::exception_ptr cause_; ///< Thrown again at each later point, in case the work has caught it.
};

/// Does nothing outside a scope. The functions of os/files.h that look at a path call it, so only a
/// long loop that looks at none needs to.
void cancellation_point();

} // namespace agtsbx
