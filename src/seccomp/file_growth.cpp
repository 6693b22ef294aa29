#include "seccomp/file_growth.h"

#include <array>
#include <cerrno>
#include <linux/falloc.h>
#include <linux/ioctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

/// FS_IOC_RESVSP, FS_IOC_RESVSP64 and FS_IOC_ZERO_RANGE, which no header offers. Each is fallocate with
/// FALLOC_FL_KEEP_SIZE, but has its range in memory, where a filter cannot see it.
using ReservedRange = std::array<char, 48>;
constexpr std::array<std::uint32_t, 3> reserving_requests = {
    _IOW('X', 40, ReservedRange), _IOW('X', 42, ReservedRange), _IOW('X', 57, ReservedRange)};

/// Of these two, FALLOC_FL_KEEP_SIZE alone takes space that the file's size does not show.
constexpr std::uint32_t keep_size_or_punch = FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE;

constexpr sock_filter let_grow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
constexpr sock_filter refuse_growth = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP);

enum class Half { low, high };

sock_filter load_argument(unsigned index, Half half = Half::low) {
    const std::size_t offset =
        offsetof(seccomp_data, args) + index * sizeof(std::uint64_t) + (half == Half::high ? 4 : 0);
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}

/// Adds steps that run only if the accumulator passes a test. They have to end in a verdict.
void add_branch(BpfProgram& program, std::uint16_t test, std::uint32_t value, const BpfProgram& steps) {
    program.push_back({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 0,
                       static_cast<std::uint8_t>(steps.size()), value});
    program.insert(program.end(), steps.begin(), steps.end());
}

/// Refuses if fallocate's offset plus its length is above the limit. Classic BPF adds 32 bits at a time.
BpfProgram range_check(std::uint64_t limit) {
    constexpr unsigned offset = 2;
    constexpr unsigned length = 3;
    constexpr sock_filter keep = BPF_STMT(BPF_MISC | BPF_TAX, 0);
    constexpr sock_filter add_kept = BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0);
    constexpr sock_filter store_low_sum = BPF_STMT(BPF_ST, 0);
    constexpr sock_filter load_low_sum = BPF_STMT(BPF_LD | BPF_MEM, 0);
    BpfProgram program = {load_argument(offset), keep, load_argument(length), add_kept, store_low_sum,
                          // The carry is 1 if the sum is less than what was added.
                          BPF_JUMP(BPF_JMP | BPF_JGE | BPF_X, 0, 2, 0), BPF_STMT(BPF_LDX | BPF_IMM, 1),
                          BPF_STMT(BPF_JMP | BPF_JA, 1), BPF_STMT(BPF_LDX | BPF_IMM, 0),
                          // The kernel refuses negative numbers, so this sum needs no carry.
                          load_argument(offset, Half::high), add_kept, keep,
                          load_argument(length, Half::high), add_kept};

    BpfProgram by_low_half = {load_low_sum};
    add_branch(by_low_half, BPF_JGT, static_cast<std::uint32_t>(limit), {refuse_growth});
    by_low_half.push_back(let_grow);
    const auto high_half = static_cast<std::uint32_t>(limit >> 32U);
    add_branch(program, BPF_JGT, high_half, {refuse_growth});
    add_branch(program, BPF_JEQ, high_half, by_low_half);
    program.push_back(let_grow);
    return program;
}

} // namespace

BpfProgram compile_growth_filter(std::uint64_t largest_file) {
    BpfProgram on_ioctl = {load_argument(1)};
    for (const std::uint32_t request : reserving_requests) {
        add_branch(on_ioctl, BPF_JEQ, request, {refuse_growth});
    }
    on_ioctl.push_back(let_grow);

    // Inserting a range makes a file longer by an amount that no file system holds against the limit.
    BpfProgram on_fallocate = {load_argument(1)};
    add_branch(on_fallocate, BPF_JSET, FALLOC_FL_INSERT_RANGE, {refuse_growth});
    on_fallocate.push_back(BPF_STMT(BPF_ALU | BPF_AND | BPF_K, keep_size_or_punch));
    add_branch(on_fallocate, BPF_JEQ, FALLOC_FL_KEEP_SIZE, range_check(largest_file));
    on_fallocate.push_back(let_grow);

    // The run's own filter kills a call by any other ABI.
    BpfProgram program = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    add_branch(program, BPF_JEQ, SYS_ioctl, on_ioctl);
    add_branch(program, BPF_JEQ, SYS_fallocate, on_fallocate);
    program.push_back(let_grow);
    return program;
}

SyscallRules growth_calls() {
    SyscallRules rules = {{"fallocate", {{1, FALLOC_FL_INSERT_RANGE, FALLOC_FL_INSERT_RANGE}}},
                          {"fallocate", {{1, keep_size_or_punch, FALLOC_FL_KEEP_SIZE}}}};
    for (const std::uint32_t request : reserving_requests) {
        rules.push_back({"ioctl", {{1, UINT32_MAX, request}}});
    }
    return rules;
}

} // namespace agtsbx
