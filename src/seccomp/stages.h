#pragma once

// libseccomp's rules have no order, so it cannot say "ioctl, except TIOCSTI". Stages in a row can, and as
// one program they cost the kernel one load.

#include "seccomp/compile.h"
#include "seccomp/rules.h"

#include <seccomp.h>

namespace agtsbx {

/// Marks "no rule here matched" in a stage's program, to be replaced by a jump to the next stage.
constexpr std::uint32_t next_stage = SCMP_ACT_TRACE(0);

/// One call, and what has to hold of its arguments.
struct StageRule {
    std::string name;
    std::vector<scmp_arg_cmp> comparisons;
};

[[nodiscard]] std::vector<StageRule> stage_rules(const SyscallRules& rules);

/// A call that this libseccomp has not heard of matches no rule.
[[nodiscard]] BpfProgram compile_stage(const std::vector<StageRule>& rules, std::uint32_t action,
                                       std::uint32_t otherwise, std::uint32_t architecture);

void chain(BpfProgram& program, const BpfProgram& next);

} // namespace agtsbx
