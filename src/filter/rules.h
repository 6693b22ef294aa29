#pragma once

// The system call policy as data. compile.h turns it into BPF, when the project is built.

#include <cstdint>
#include <string_view>
#include <vector>

namespace agtsbx {

/// Holds when (argument & mask) == value. It is the only comparison used: masks match the width at
/// which the kernel reads an argument, and libseccomp has had bugs in merging the other kinds.
struct ArgumentTest {
    unsigned index;
    std::uint64_t mask;
    std::uint64_t value;
};

struct SyscallRule {
    std::string_view names; ///< Separated by spaces. An architecture need not have them all.
    std::vector<ArgumentTest> tests = {};
};

using SyscallRules = std::vector<SyscallRule>;

struct FilterVariant {
    bool debugging = false; ///< Debuggers and sanitisers work.
    bool namespaces = true; ///< Without them, sockets and System V IPC would reach the host's.
};

/// Calls that the supervisor is asked about: every exec, and the calls that it refuses and records.
[[nodiscard]] SyscallRules reported_calls(FilterVariant variant);
/// Calls that go through, unless they are reported.
[[nodiscard]] SyscallRules allowed_calls(FilterVariant variant);

/// All that a gateway process may do.
[[nodiscard]] SyscallRules gateway_calls();

} // namespace agtsbx
