#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <sys/types.h>
#include <sys/user.h>

namespace agtsbx {

/// The system call at which a traced thread is stopped.
class StoppedCall {
public:
    /// Nothing if the thread has been killed.
    [[nodiscard]] static std::optional<StoppedCall> of(pid_t thread);

    [[nodiscard]] int number() const;
    [[nodiscard]] std::array<std::uint64_t, 6> arguments();
    /// The kernel leaves the call out, and the thread sees this result. False if that cannot be arranged.
    [[nodiscard]] bool answer(long result);
    [[nodiscard]] bool change_argument(unsigned index, std::uint64_t value);

private:
    [[nodiscard]] std::array<unsigned long long*, 6> argument_registers();

    explicit StoppedCall(pid_t thread) : thread_(thread) {}

    pid_t thread_;
    user_regs_struct registers_ = {};
};

} // namespace agtsbx
