#pragma once

#include <unistd.h>
#include <utility>

namespace agtsbx {

/// The one owner of a file descriptor. It is empty when made from a failed call's -1.
class Fd {
public:
    Fd() = default;
    explicit Fd(long descriptor) : descriptor_(static_cast<int>(descriptor)) {}
    Fd(Fd&& other) noexcept : descriptor_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        Fd taken(other.release());
        std::swap(descriptor_, taken.descriptor_);
        return *this;
    }
    Fd(const Fd&) = delete;
    Fd& operator=(const Fd&) = delete;
    ~Fd() { reset(); }

    [[nodiscard]] int get() const { return descriptor_; }
    explicit operator bool() const { return descriptor_ >= 0; }
    int release() { return std::exchange(descriptor_, -1); }
    void reset() {
        if (descriptor_ >= 0) {
            close(release());
        }
    }

private:
    int descriptor_ = -1;
};

} // namespace agtsbx
