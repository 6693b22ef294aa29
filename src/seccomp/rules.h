#pragma once

// The system call policy as data. compile.h turns it into BPF, when the project is built.

#include "seccomp/variant.h"

#include <cstdint>
#include <map>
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

/// Calls that the supervisor refuses and records.
[[nodiscard]] std::map<CallGroup, SyscallRules> refused_calls(FilterVariant variant);
/// Calls that the supervisor is asked about: the refused ones, and those that it answers by itself.
[[nodiscard]] SyscallRules reported_calls(FilterVariant variant);
/// Calls that go through, unless they are reported.
[[nodiscard]] SyscallRules allowed_calls(FilterVariant variant);

/// Calls whose arguments a filter cannot see. They get ENOSYS, and runtimes then fall back on older ones.
[[nodiscard]] SyscallRules opaque_calls();

/// All that a gateway process may do.
[[nodiscard]] SyscallRules gateway_calls();

} // namespace agtsbx
