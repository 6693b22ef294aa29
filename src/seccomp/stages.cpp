#include "seccomp/stages.h"

#include "base/error.h"
#include "os/files.h"

#include <cstring>
#include <memory>
#include <sys/mman.h>

namespace agtsbx {
namespace {

void check_seccomp(int result, std::string_view attempt) {
    if (result < 0) {
        throw SystemError(-result, std::string(attempt));
    }
}

} // namespace

std::vector<StageRule> stage_rules(const SyscallRules& rules) {
    std::vector<StageRule> each;
    for (const SyscallRule& rule : rules) {
        std::vector<scmp_arg_cmp> comparisons;
        for (const ArgumentTest& test : rule.tests) {
            comparisons.push_back({test.index, SCMP_CMP_MASKED_EQ, test.mask, test.value});
        }
        for (const std::string& name : split(rule.names)) {
            each.push_back({name, comparisons});
        }
    }
    return each;
}

BpfProgram compile_stage(const std::vector<StageRule>& rules, std::uint32_t action, std::uint32_t otherwise,
                         std::uint32_t architecture) {
    // Else libseccomp would ask this kernel which actions there are.
    constexpr unsigned level_with_notification = 5;
    check_seccomp(seccomp_api_set(level_with_notification), "set libseccomp's API level");
    const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(otherwise), seccomp_release);
    check_seccomp(filter ? 0 : -EINVAL, "start a filter");
    if (architecture != seccomp_arch_native()) {
        check_seccomp(seccomp_arch_add(filter.get(), architecture), "add an architecture");
        check_seccomp(seccomp_arch_remove(filter.get(), SCMP_ARCH_NATIVE), "remove an architecture");
    }
    constexpr std::uint32_t binary_tree = 2;
    check_seccomp(rules.size() < 2 ? 0
                                   : seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_OPTIMIZE, binary_tree),
                  "order the filter");
    check_seccomp(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
                  "refuse other ABIs");
    for (const auto& [name, comparisons] : rules) {
        if (const int number = seccomp_syscall_resolve_name(name.c_str()); number != __NR_SCMP_ERROR) {
            check_seccomp(seccomp_rule_add_array(filter.get(), action, number,
                                                 static_cast<unsigned>(comparisons.size()),
                                                 comparisons.data()),
                          "add a rule for " + name);
        }
    }
    const Fd exported(check(memfd_create("filter", MFD_CLOEXEC), "make a file for the filter"));
    check_seccomp(seccomp_export_bpf(filter.get(), exported.get()), "export the filter");
    check(lseek(exported.get(), 0, SEEK_SET), "rewind the filter");
    return program_from(read_up_to(exported.get(), 2 * sizeof(sock_filter) * BPF_MAXINSNS));
}

void chain(BpfProgram& program, const BpfProgram& next) {
    for (std::size_t at = 0; at < program.size(); ++at) {
        if (program[at].code == (BPF_RET | BPF_K) && program[at].k == next_stage) {
            program[at] = {BPF_JMP | BPF_JA, 0, 0, static_cast<std::uint32_t>(program.size() - at - 1)};
        }
    }
    append(program, next);
    if (program.size() > BPF_MAXINSNS) {
        throw InputError("the filter is longer than the kernel's limit of {} instructions", BPF_MAXINSNS);
    }
}

} // namespace agtsbx
