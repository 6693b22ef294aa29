#include "os/registers.h"

#include <algorithm>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

namespace agtsbx {
namespace {

template <typename Value>
bool move_registers(__ptrace_request request, pid_t thread, long set, Value& value) {
    iovec bytes{&value, sizeof value};
    return ptrace(request, thread, set, &bytes) == 0;
}

} // namespace

std::optional<StoppedCall> StoppedCall::of(pid_t thread) {
    StoppedCall call(thread);
    return move_registers(PTRACE_GETREGSET, thread, NT_PRSTATUS, call.registers_) ? std::optional(call)
                                                                                  : std::nullopt;
}

std::array<std::uint64_t, 6> StoppedCall::arguments() {
    std::array<std::uint64_t, 6> values{};
    std::ranges::transform(argument_registers(), values.begin(),
                           [](const unsigned long long* each) { return *each; });
    return values;
}

bool StoppedCall::change_argument(unsigned index, std::uint64_t value) {
    *argument_registers().at(index) = value;
    return move_registers(PTRACE_SETREGSET, thread_, NT_PRSTATUS, registers_);
}

#if defined(__x86_64__)

int StoppedCall::number() const {
    return static_cast<int>(registers_.orig_rax);
}

std::array<unsigned long long*, 6> StoppedCall::argument_registers() {
    return {&registers_.rdi, &registers_.rsi, &registers_.rdx,
            &registers_.r10, &registers_.r8,  &registers_.r9};
}

bool StoppedCall::answer(long result) {
    registers_.orig_rax = ~0ULL;
    registers_.rax = result;
    return move_registers(PTRACE_SETREGSET, thread_, NT_PRSTATUS, registers_);
}

#else

int StoppedCall::number() const {
    return static_cast<int>(registers_.regs[8]);
}

std::array<unsigned long long*, 6> StoppedCall::argument_registers() {
    auto& each = registers_.regs;
    return {&each[0], &each[1], &each[2], &each[3], &each[4], &each[5]};
}

bool StoppedCall::answer(long result) {
    int no_call = -1;
    registers_.regs[0] = result;
    return move_registers(PTRACE_SETREGSET, thread_, NT_PRSTATUS, registers_) &&
           move_registers(PTRACE_SETREGSET, thread_, NT_ARM_SYSTEM_CALL, no_call);
}

#endif

} // namespace agtsbx
