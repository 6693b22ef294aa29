#pragma once

// An interpreter for the classic BPF that seccomp runs.

#include "seccomp/compile.h"

#include <cstring>
#include <linux/seccomp.h>
#include <stdexcept>

namespace agtsbx::test {

constexpr std::uint32_t allowed = SECCOMP_RET_ALLOW;
constexpr std::uint32_t reported = SECCOMP_RET_USER_NOTIF;
constexpr std::uint32_t unknown = SECCOMP_RET_ERRNO | ENOSYS;
constexpr std::uint32_t no_such_family = SECCOMP_RET_ERRNO | EAFNOSUPPORT;

struct Run {
    std::uint32_t verdict = 0;
    /// A bit for each argument that was read. The verdict holds for any value of the others.
    unsigned arguments_read = 0;
};

/// Throws if the program does anything with a number or an architecture but compare it.
inline Run run_filter(const BpfProgram& program, const seccomp_data& call) {
    constexpr std::size_t first_argument = offsetof(seccomp_data, args);
    Run run;
    std::uint32_t accumulator = 0;
    bool holds_argument = false;
    const sock_filter* const end = program.data() + program.size();
    for (const sock_filter* step = program.data(); step < end; ++step) {
        const std::uint32_t k = step->k;
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            holds_argument = k >= first_argument;
            if (k % 4 != 0 || k >= sizeof call || (!holds_argument && k > offsetof(seccomp_data, arch))) {
                throw std::logic_error(
                    fmt::format("a load of neither the number, the architecture nor an argument: {}", k));
            }
            std::memcpy(&accumulator, reinterpret_cast<const char*>(&call) + k, 4);
            run.arguments_read |= holds_argument ? 1U << (k - first_argument) / 8 : 0;
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            if (!holds_argument) {
                throw std::logic_error("a mask on what is no argument");
            }
            accumulator &= k;
            break;
        case BPF_JMP | BPF_JA: step += k; break;
        case BPF_JMP | BPF_JEQ | BPF_K: step += accumulator == k ? step->jt : step->jf; break;
        case BPF_JMP | BPF_JGT | BPF_K: step += accumulator > k ? step->jt : step->jf; break;
        case BPF_JMP | BPF_JGE | BPF_K: step += accumulator >= k ? step->jt : step->jf; break;
        case BPF_RET | BPF_K: run.verdict = k; return run;
        default:
            throw std::logic_error(fmt::format("an instruction that the interpreter lacks: {}", step->code));
        }
    }
    throw std::logic_error("the program runs off its end");
}

inline std::uint32_t interpret(const BpfProgram& program, const seccomp_data& call) {
    return run_filter(program, call).verdict;
}

} // namespace agtsbx::test
