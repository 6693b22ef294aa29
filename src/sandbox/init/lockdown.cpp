#include "sandbox/init/lockdown.h"

#include "base/embedded.h"
#include "os/kernel.h"
#include "sandbox/protocol/diagnosis.h"
#include "seccomp/compile.h"
#include "seccomp/stages.h"

#include <cstring>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <memory>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <sys/capability.h>
#include <sys/resource.h>

namespace agtsbx {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

bool may_drop_bounding_set() {
    const Capabilities current(cap_get_proc(), cap_free);
    cap_flag_value_t held = CAP_CLEAR;
    check(current ? cap_get_flag(current.get(), CAP_SETPCAP, CAP_EFFECTIVE, &held) : -1,
          "read the capabilities");
    return held == CAP_SET;
}

/// It goes on until the kernel knows no further one. libcap's count of them takes any error for the end.
void drop_bounding_set() {
    cap_value_t capability = 0;
    while (cap_drop_bound(capability) == 0) {
        ++capability;
    }
    check(errno == EINVAL && capability > CAP_SETFCAP ? 0 : -1, "drop capability {} from the bounding set",
          capability);
}

BpfProgram filter_of(const Plan& plan) {
    return program_from(plan.custom_filter.file.empty() ? embedded_file(plan.filter.name() + ".bpf")
                                                        : plan.custom_filter.guards);
}

/// EINVAL: the kernel is gVisor's, which has no such thing to take away.
int unless_unknown(int result) {
    return result < 0 && errno == EINVAL ? 0 : result;
}

} // namespace

void become_user(const Identity& identity) {
    if (identity.switched && getgroups(0, nullptr) > 0) {
        check(setgroups(0, nullptr), "leave root's groups");
    }
    const User user = identity.inside;
    check(setresgid(user.gid, user.gid, user.gid), "become group {}", user.gid);
    check(setresuid(user.uid, user.uid, user.uid), "become user {}", user.uid);
}

void drop_privileges(bool bounding_set_too) {
    // The bounding set and the secure bits go first, because changing them takes a capability.
    if (bounding_set_too || may_drop_bounding_set()) {
        drop_bounding_set();
        check(
            unless_unknown(cap_set_secbits(SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_NO_SETUID_FIXUP |
                                           SECBIT_NO_SETUID_FIXUP_LOCKED | SECBIT_KEEP_CAPS_LOCKED |
                                           SECBIT_NO_CAP_AMBIENT_RAISE | SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED)),
            "lock the secure bits");
    }
    check(unless_unknown(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)),
          "clear the ambient capabilities");
    const Capabilities none(cap_init(), cap_free);
    check(none ? cap_set_proc(none.get()) : -1, "drop all capabilities");
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no-new-privileges");
}

long load_filter(BpfProgram instructions, unsigned long flags) {
    const sock_fprog program{static_cast<unsigned short>(instructions.size()), instructions.data()};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

Fd install_filter(const Plan& plan) {
    long listener =
        load_filter(filter_of(plan), SECCOMP_FILTER_FLAG_NEW_LISTENER | kernel::seccomp_wait_killable_recv);
    if (listener < 0 && errno == EINVAL) {
        listener = load_filter(filter_of(plan), SECCOMP_FILTER_FLAG_NEW_LISTENER);
    }
    if (listener < 0 && errno == EBUSY) {
        throw Error(Reason::host_error, seccomp_listener_is_taken);
    }
    return Fd(check(listener, "load the seccomp filter"));
}

void install_traced_filter(const Plan& plan) {
    BpfProgram program = filter_of(plan);
    for (sock_filter& instruction : program) {
        if (instruction.code == (BPF_RET | BPF_K) && instruction.k == SECCOMP_RET_USER_NOTIF) {
            instruction.k = SECCOMP_RET_TRACE;
        }
    }
    check(load_filter(program, 0), "load the seccomp filter");
}

void write_id_maps(const std::string& process, const Identity& identity) {
    const auto write = [&](const char* file, const std::string& text) {
        return write_setting(AT_FDCWD, fmt::format("/proc/{}/{}", process, file), text) ? 0 : -1;
    };
    // Linux asks this of a plain user before it takes a group map. gVisor has no such file.
    check(identity.switched || write("setgroups", "deny") == 0 || errno == ENOENT ? 0 : -1,
          "write the id map (setgroups)");
    check(write("gid_map", fmt::format("{} {} 1", identity.inside.gid, identity.outside.gid)),
          "write the id map (gid_map)");
    check(write("uid_map", fmt::format("{} {} 1", identity.inside.uid, identity.outside.uid)),
          "write the id map (uid_map)");
}

void enter_apparmor(const Plan& plan, int proc) {
    const bool entered =
        !plan.enters_apparmor || write_setting(proc, "self/attr/apparmor/current",
                                               fmt::format("changeprofile {}", apparmor_profile_name));
    check(entered ? 0 : -1, "enter the AppArmor profile {}", apparmor_profile_name);
}

void install_gateway_filter() {
    check(load_filter(program_from(embedded_file("gateway.bpf")), 0), "load the gateway's seccomp filter");
}

void protect_init_from_commands() {
    const auto is = [](unsigned index, std::uint64_t value) {
        return ArgumentTest{index, 0xffffffff, value};
    };
    constexpr std::uint64_t io_priority_of_user = 3;
    const SyscallRules rules = {
        {"prlimit64 sched_setscheduler sched_setattr sched_setparam sched_setaffinity", {is(0, 1)}},
        {"setpriority ioprio_set", {is(1, 1)}},
        {"setpriority", {is(0, PRIO_USER)}},
        {"ioprio_set", {is(0, io_priority_of_user)}}};
    check(load_filter(compile_stage(stage_rules(rules), SCMP_ACT_ERRNO(EPERM), SCMP_ACT_ALLOW,
                                    seccomp_arch_native())),
          "load the filter that protects init");
}

} // namespace agtsbx
