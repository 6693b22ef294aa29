// The emitted BPF is run through an interpreter, for both architectures.

#include "base/error.h"
#include "base/text.h"
#include "seccomp/compile.h"
#include "seccomp/docker_export.h"
#include "seccomp/docker_import.h"
#include "seccomp/stages.h"
#include "unit/bpf.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <set>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <doctest/doctest.h>
#include <random>
#include <seccomp.h>

namespace agtsbx::test {
namespace {

constexpr std::uint64_t high_garbage = 0xdead00000000;

struct Filter {
    std::uint32_t architecture;
    FilterVariant variant = {};
    BpfProgram program = compile_filter(variant, architecture);

    [[nodiscard]] std::uint32_t operator()(const char* name, std::uint64_t first = 0,
                                           std::uint64_t second = 0, std::uint64_t third = 0,
                                           std::uint64_t fourth = 0) const {
        return interpret(program, {seccomp_syscall_resolve_name_arch(architecture, name),
                                   architecture,
                                   0,
                                   {first, second, third, fourth, 0, 0}});
    }
};

void for_both_architectures(FilterVariant variant, void (*test)(const Filter&)) {
    for (const std::uint32_t architecture : {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64}) {
        CAPTURE(architecture);
        test({architecture, variant});
    }
}

Filter from_file(const std::string& rules, const char* otherwise = "SCMP_ACT_ERRNO",
                 std::uint32_t architecture = SCMP_ARCH_X86_64) {
    const std::string text = fmt::format(R"({{"defaultAction": "{}", "syscalls": [{}]}})", otherwise, rules);
    return {architecture, {}, compile_docker_profile(text, {}, {architecture, "6.1.0-13"})};
}

/// Values that the rules test for, with some noise, since a random word would hit none.
std::uint64_t telling_argument(std::mt19937_64& random) {
    constexpr auto values =
        std::to_array<std::uint64_t>({0, 1, 2, 6, 8, 10, 17, 40, 0100, 0644, 02000, 04755, 020200002, TIOCSTI,
                                      TIOCLINUX, CLONE_NEWUSER, CLONE_NEWTIME, CLONE_THREAD, 0xffffffff});
    const std::uint64_t noise = random() % 4 == 0 ? std::uint64_t{1} << random() % 64 : 0;
    return values.at(random() % values.size()) ^ noise;
}

} // namespace

TEST_CASE("the exported filter allows exactly what the built-in one lets through") {
    for_both_architectures({}, [](const Filter& own) {
        // As an engine would take it, with no guard beneath.
        const Json profile = docker_profile(own.variant);
        BpfProgram exported;
        for (const Json& rule : profile["syscalls"]) {
            SyscallRule tests;
            for (const Json& test : rule.value("args", Json::array())) {
                tests.tests.push_back({test["index"], test["value"], test["valueTwo"]});
            }
            const std::string names = join(rule["names"].get<Strings>(), " ");
            tests.names = names;
            if (rule["action"] == "SCMP_ACT_ALLOW") {
                chain(exported, compile_stage(stage_rules({tests}), allowed, next_stage, own.architecture));
            }
        }
        chain(exported, {BPF_STMT(BPF_RET | BPF_K, unknown)});
        std::set<int> answered;
        for (const std::string& name :
             split("execve execveat sysinfo setuid setgid setreuid setregid setresuid setresgid")) {
            answered.insert(seccomp_syscall_resolve_name_arch(own.architecture, name.c_str()));
        }
        std::mt19937_64 random(own.architecture);
        int differences = 0;
        for (int count = 0; count < 300'000; ++count) {
            seccomp_data call{count % 470, own.architecture, 0, {}};
            std::ranges::generate(call.args, [&] { return telling_argument(random); });
            const bool expected = interpret(own.program, call) == allowed || answered.contains(call.nr);
            differences += (interpret(exported, call) == allowed) != expected ? 1 : 0;
        }
        CHECK_EQ(differences, 0);
    });
}

TEST_CASE("a file's conditions on arguments, capabilities, architectures and kernels") {
    constexpr std::uint32_t refused = SECCOMP_RET_ERRNO | EPERM;
    const std::string rules = R"(
        {"names": ["read"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "value": 3, "op": "SCMP_CMP_LT"}, {"index": 2, "value": 9, "op": "SCMP_CMP_NE"}]},
        {"names": ["close"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "value": 1, "op": "SCMP_CMP_EQ"}, {"index": 0, "value": 2, "op": "SCMP_CMP_EQ"}]},
        {"names": ["dup"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_SYS_ADMIN"]}},
        {"names": ["dup3"], "action": "SCMP_ACT_ALLOW", "excludes": {"caps": ["CAP_SYS_ADMIN"]}},
        {"names": ["kill"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["arm64"]}},
        {"names": ["brk"], "action": "SCMP_ACT_ALLOW", "includes": {"minKernel": "4.8"}},
        {"names": ["mmap"], "action": "SCMP_ACT_ALLOW", "includes": {"minKernel": "6.10"}},
        {"names": ["write", "a_call_of_the_future"], "action": "SCMP_ACT_ALLOW"},
        {"name": "write", "action": "SCMP_ACT_ERRNO", "errnoRet": 28, "args": [{"index": 0, "value": 7, "op": "SCMP_CMP_GE"}]})";
    const Filter filter = from_file(rules);
    const std::vector<std::uint32_t> verdicts = {
        filter("read", 2),  filter("read", 3), filter("read", 2, 0, 9), filter("close", 2),
        filter("close", 3), filter("dup"),     filter("dup3"),          filter("kill"),
        filter("brk"),      filter("mmap"),    filter("write", 6),      filter("write", 7)};
    CHECK_EQ(verdicts,
             std::vector<std::uint32_t>{allowed, refused, refused, allowed, refused, refused, allowed,
                                        refused, allowed, refused, allowed, SECCOMP_RET_ERRNO | ENOSPC});
    CHECK_EQ(from_file(rules, "SCMP_ACT_ERRNO", SCMP_ARCH_AARCH64)("kill"), allowed);
}

TEST_CASE("a file that would not do what it says is refused") {
    for (const char* rule :
         {R"({"names": ["mkdri"], "action": "SCMP_ACT_ERRNO"})",
          R"({"names": ["mkdir"], "action": "SCMP_ACT_NOTIFY"})",
          R"({"names": ["mkdir"], "action": "SCMP_ACT_ERRNO", "action": "SCMP_ACT_ALLOW"})",
          R"({"names": "mkdir", "action": "SCMP_ACT_ERRNO"})",
          R"({"names": ["mkdir"], "action": "SCMP_ACT_ERRNO", "include": {}})",
          R"({"names": ["mkdir"], "action": "SCMP_ACT_ERRNO", "includes": {"arches": ["x86_64"]}})"}) {
        CAPTURE(rule);
        CHECK_THROWS_AS(std::ignore = from_file(rule, "SCMP_ACT_ALLOW"), InputError);
    }
}

TEST_CASE("the guards hold without the allowlist") {
    const Filter guards{SCMP_ARCH_X86_64, {}, compile_guards({}, SCMP_ARCH_X86_64)};
    CHECK_EQ(guards("unshare", CLONE_NEWUSER), reported);
    CHECK_EQ(guards("clone3"), unknown);
    CHECK_EQ(guards("name_to_handle_at"), allowed);
    const Filter on_host{SCMP_ARCH_X86_64, {}, compile_guards({false, false}, SCMP_ARCH_X86_64)};
    CHECK_EQ(on_host("socket", AF_UNIX), no_such_family);
}

TEST_CASE("no name in the rules is misspelled") {
    const Strings newer_than_some_libseccomps = split("fchmodat2 futex_waitv map_shadow_stack mseal");
    SyscallRules rules = reported_calls({false, false});
    append(rules, allowed_calls({true, true}));
    append(rules, opaque_calls());
    append(rules, gateway_calls());
    for (const SyscallRule& rule : rules) {
        for (const std::string& name : split(rule.names)) {
            CAPTURE(name);
            CHECK((seccomp_syscall_resolve_name(name.c_str()) != __NR_SCMP_ERROR ||
                   contains(newer_than_some_libseccomps, name)));
        }
    }
}

TEST_CASE("only a watched filter reports internet addresses") {
    for_both_architectures({.connections = true}, [](const Filter& call) {
        CHECK_EQ(call("connect", 3, 0, 16), reported);
        CHECK_EQ(call("connect", 3, 0, 28), reported);
        CHECK_EQ(call("connect", 3, 0, 110), allowed);
    });
    for_both_architectures({}, [](const Filter& call) { CHECK_EQ(call("connect", 3, 0, 16), allowed); });
}

TEST_CASE("another ABI kills the process") {
    const Filter filter{SCMP_ARCH_X86_64};
    constexpr int x32 = 0x40000000;
    CHECK_EQ(interpret(filter.program, {0, AUDIT_ARCH_X86_64, 0, {}}), allowed);
    CHECK_EQ(interpret(filter.program, {x32, AUDIT_ARCH_X86_64, 0, {}}), SECCOMP_RET_KILL_PROCESS);
    CHECK_EQ(interpret(filter.program, {3, AUDIT_ARCH_I386, 0, {}}), SECCOMP_RET_KILL_PROCESS);
    CHECK_EQ(interpret(Filter{SCMP_ARCH_AARCH64}.program, {3, AUDIT_ARCH_ARM, 0, {}}),
             SECCOMP_RET_KILL_PROCESS);
}

TEST_CASE("calls whose arguments a filter cannot see are absent") {
    for_both_architectures({true, true}, [](const Filter& call) {
        for (const char* name :
             {"clone3", "openat2", "io_uring_setup", "io_uring_enter", "io_uring_register"}) {
            CHECK_EQ(call(name), unknown);
        }
    });
}

TEST_CASE("dangerous arguments are caught, whatever the upper half holds") {
    for_both_architectures({}, [](const Filter& call) {
        CHECK_EQ(call("clone", CLONE_VM | CLONE_THREAD), allowed);
        CHECK_EQ(call("clone", CLONE_VM | CLONE_NEWUSER), reported);
        CHECK_EQ(call("setuid", 1000), allowed);
        CHECK_EQ(call("setuid", high_garbage), reported);
        CHECK_EQ(call("setresuid", 0xffffffff, 0, 0xffffffff), reported);
        CHECK_EQ(call("unshare", CLONE_FILES), allowed);
        CHECK_EQ(call("unshare", high_garbage | CLONE_NEWNS), reported);
        CHECK_EQ(call("ioctl", 0, TIOCGWINSZ), allowed);
        CHECK_EQ(call("ioctl", 0, high_garbage | TIOCSTI), reported);
        CHECK_EQ(call("ioctl", 0, TIOCLINUX), reported);
        CHECK_EQ(call("fchmodat", 0, 0, 01777), allowed);
        CHECK_EQ(call("fchmodat", 0, 0, 02755), reported);
        CHECK_EQ(call("openat", 0, 0, O_RDONLY, 04755), allowed);
        CHECK_EQ(call("openat", 0, 0, O_CREAT, 04755), reported);
        CHECK_EQ(call("openat", 0, 0, O_TMPFILE, 04755), reported);
        CHECK_EQ(call("seccomp", SECCOMP_SET_MODE_FILTER), allowed);
        CHECK_EQ(call("seccomp", SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER), reported);
        CHECK_EQ(call("socket", AF_INET6, SOCK_STREAM), allowed);
        CHECK_EQ(call("socket", high_garbage | AF_VSOCK), reported);
        CHECK_EQ(call("socket", AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), allowed);
        CHECK_EQ(call("socket", AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER), no_such_family);
        CHECK_EQ(call("ptrace"), reported);
    });
    for_both_architectures({true, true}, [](const Filter& call) { CHECK_EQ(call("ptrace"), allowed); });
}

TEST_CASE("without namespaces no socket can reach the host") {
    for_both_architectures({false, false}, [](const Filter& call) {
        CHECK_EQ(call("socket", AF_INET, SOCK_STREAM), reported);
        CHECK_EQ(call("socket", AF_UNIX, SOCK_STREAM), no_such_family);
        CHECK_EQ(call("socketpair", AF_UNIX, SOCK_DGRAM), no_such_family);
        CHECK_EQ(call("socketpair", AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC), allowed);
        CHECK_EQ(call("shmget"), reported);
    });
}

TEST_CASE("the gateway can use sockets and threads, and neither files nor programs") {
    for (const std::uint32_t architecture : {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64}) {
        const Filter call{architecture, {}, compile_gateway_filter(architecture)};
        CHECK_EQ(call("socket", AF_INET), allowed);
        CHECK_EQ(call("clone", CLONE_THREAD), allowed);
        for (const char* name : {"openat", "execve", "clone", "kill", "ptrace", "unlinkat"}) {
            CHECK_EQ(call(name), unknown);
        }
        CHECK_EQ(call("socket", AF_UNIX), unknown);
    }
}

} // namespace agtsbx::test
