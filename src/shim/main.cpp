// Stands in for every denied program: reports the attempt, prints one line, and exits with 126.
// It uses no library, so that it is small enough to be written into each sandbox, and runs in any root.

#include "shim/protocol.h"

#include <array>
#include <asm/unistd.h>
#include <linux/auxvec.h>
#include <string_view>

namespace {

// clang-format off
#if defined(__x86_64__)
asm(".text\n"
    ".global _start\n"
    "_start: mov %rsp, %rdi\n call shim_main\n"
    "system_call: mov %rdi, %rax\n mov %rsi, %rdi\n mov %rdx, %rsi\n mov %rcx, %rdx\n mov %r8, %r10\n"
    "  xor %r8d, %r8d\n syscall\n ret\n");
#elif defined(__aarch64__)
asm(".text\n"
    ".global _start\n"
    "_start: mov x0, sp\n bl shim_main\n"
    "system_call: mov x8, x0\n mov x0, x1\n mov x1, x2\n mov x2, x3\n mov x3, x4\n"
    "  mov x4, xzr\n svc #0\n ret\n");
#else
#error "agtsbx supports x86-64 and aarch64"
#endif
// clang-format on

long address(const void* pointer) {
    return reinterpret_cast<long>(pointer);
}

/// The kernel starts a process with argc, argv, the environment and the auxiliary vector on its stack.
long path_started_by(const long* stack) {
    const long* word = stack + 1 + stack[0] + 1;
    while (*word++ != 0) {
    }
    while (word[0] != AT_NULL && word[0] != AT_EXECFN) {
        word += 2;
    }
    return word[1];
}

} // namespace

extern "C" long system_call(long number, long first, long second, long third, long fourth);

extern "C" [[gnu::used]] void shim_main(const long* stack) {
    constexpr long standard_error = 2;
    constexpr long denied = 126;
    constexpr long interrupted = -4;
    constexpr std::string_view unexplained = "agtsbx: this command is denied\n";

    std::array<char, agtsbx::shim_reply_size> reply;
    long length = interrupted;
    while (length == interrupted) {
        length = system_call(__NR_execveat, agtsbx::shim_report_marker, path_started_by(stack),
                             address(stack + 1), address(reply.data()));
    }
    if (length < 0) {
        system_call(__NR_write, standard_error, address(unexplained.data()), unexplained.size(), 0);
    } else if (length > 0) {
        system_call(__NR_write, standard_error, address(reply.data()), length, 0);
    }
    system_call(__NR_exit_group, denied, 0, 0, 0);
}
