#include "filter/compile.h"

#include "base/error.h"
#include "base/files.h"

#include <cstring>
#include <memory>
#include <sys/mman.h>

#include <seccomp.h>

namespace agtsbx {
namespace {

/// Marks "no rule here matched" in a stage's program, to be replaced by a jump to the next stage.
constexpr std::uint32_t next_stage = SCMP_ACT_TRACE(0);

void check_seccomp(int result, std::string_view attempt) {
    if (result < 0) {
        throw SystemError(-result, std::string(attempt));
    }
}

void add_rule(scmp_filter_ctx filter, std::uint32_t action, const SyscallRule& rule) {
    std::vector<scmp_arg_cmp> comparisons;
    for (const ArgumentTest& test : rule.tests) {
        comparisons.push_back({test.index, SCMP_CMP_MASKED_EQ, test.mask, test.value});
    }
    for (const std::string& name : split(rule.names)) {
        // A call that this libseccomp has not heard of is in no stage, so it gets ENOSYS.
        if (const int number = seccomp_syscall_resolve_name(name.c_str()); number != __NR_SCMP_ERROR) {
            check_seccomp(seccomp_rule_add_array(filter, action, number,
                                                 static_cast<unsigned>(comparisons.size()),
                                                 comparisons.data()),
                          "add a rule for " + name);
        }
    }
}

BpfProgram compile_stage(const SyscallRules& rules, std::uint32_t action, std::uint32_t otherwise,
                         std::uint32_t architecture) {
    const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(otherwise), seccomp_release);
    check_seccomp(filter ? 0 : -EINVAL, "start a filter");
    if (architecture != seccomp_arch_native()) {
        check_seccomp(seccomp_arch_add(filter.get(), architecture), "add an architecture");
        check_seccomp(seccomp_arch_remove(filter.get(), SCMP_ARCH_NATIVE), "remove an architecture");
    }
    constexpr std::uint32_t binary_tree = 2;
    check_seccomp(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_OPTIMIZE, binary_tree), "order the filter");
    check_seccomp(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
                  "refuse other ABIs");
    for (const SyscallRule& rule : rules) {
        add_rule(filter.get(), action, rule);
    }

    const Fd exported(check(memfd_create("filter", MFD_CLOEXEC), "make a file for the filter"));
    check_seccomp(seccomp_export_bpf(filter.get(), exported.get()), "export the filter");
    check(lseek(exported.get(), 0, SEEK_SET), "rewind the filter");
    const std::string bytes = read_up_to(exported.get(), 2 * sizeof(sock_filter) * BPF_MAXINSNS);
    BpfProgram program(bytes.size() / sizeof(sock_filter));
    std::memcpy(program.data(), bytes.data(), program.size() * sizeof(sock_filter));
    return program;
}

/// libseccomp's rules have no order, so it cannot say "ioctl, except TIOCSTI". Stages in a row can,
/// and as one program they cost the kernel one load.
void chain(BpfProgram& program, const BpfProgram& next) {
    for (std::size_t at = 0; at < program.size(); ++at) {
        if (program[at].code == (BPF_RET | BPF_K) && program[at].k == next_stage) {
            program[at] = {BPF_JMP | BPF_JA, 0, 0, static_cast<std::uint32_t>(program.size() - at - 1)};
        }
    }
    append(program, next);
}

} // namespace

BpfProgram compile_filter(FilterVariant variant, std::uint32_t architecture) {
    // Else libseccomp would ask the build machine's kernel which actions there are.
    constexpr unsigned level_with_notification = 5;
    check_seccomp(seccomp_api_set(level_with_notification), "set libseccomp's API level");

    BpfProgram program = compile_stage(reported_calls(variant), SCMP_ACT_NOTIFY, next_stage, architecture);
    chain(program, compile_stage(allowed_calls(variant), SCMP_ACT_ALLOW, next_stage, architecture));
    // Programs that probe for a kind of socket expect this answer, and not ENOSYS.
    chain(program, compile_stage({{"socket socketpair"}}, SCMP_ACT_ERRNO(EAFNOSUPPORT),
                                 SCMP_ACT_ERRNO(ENOSYS), architecture));
    check_seccomp(program.size() <= BPF_MAXINSNS ? 0 : -E2BIG, "fit the filter into the kernel's limit");
    return program;
}

BpfProgram compile_gateway_filter(std::uint32_t architecture) {
    return compile_stage(gateway_calls(), SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(ENOSYS), architecture);
}

} // namespace agtsbx
