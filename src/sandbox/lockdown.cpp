#include "sandbox/lockdown.h"

#include "base/embedded.h"
#include "base/kernel.h"

#include <cstring>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <memory>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <sys/capability.h>

namespace agtsbx {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

bool may_drop_bounding_set() {
    const Capabilities current(cap_get_proc(), cap_free);
    cap_flag_value_t held = CAP_CLEAR;
    return current && cap_get_flag(current.get(), CAP_SETPCAP, CAP_EFFECTIVE, &held) == 0 && held == CAP_SET;
}

long load_filter(const std::string& name, unsigned long flags) {
    const std::string_view bytes = embedded_file(name);
    std::vector<sock_filter> instructions(bytes.size() / sizeof(sock_filter));
    std::memcpy(instructions.data(), bytes.data(), bytes.size());
    const sock_fprog program{static_cast<unsigned short>(instructions.size()), instructions.data()};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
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
        for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
            check(cap_drop_bound(capability), "drop capability {} from the bounding set", capability);
        }
        check(cap_set_secbits(SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_NO_SETUID_FIXUP |
                              SECBIT_NO_SETUID_FIXUP_LOCKED | SECBIT_KEEP_CAPS_LOCKED |
                              SECBIT_NO_CAP_AMBIENT_RAISE | SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED),
              "lock the secure bits");
    }
    check(cap_reset_ambient(), "clear the ambient capabilities");
    const Capabilities none(cap_init(), cap_free);
    check(none ? cap_set_proc(none.get()) : -1, "drop all capabilities");
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no-new-privileges");
}

Fd install_filter(const Plan& plan) {
    const std::string name = plan.filter.name() + ".bpf";
    long listener = load_filter(name, SECCOMP_FILTER_FLAG_NEW_LISTENER | kernel::seccomp_wait_killable_recv);
    if (listener < 0 && errno == EINVAL) {
        listener = load_filter(name, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    }
    return Fd(check(listener, "load the seccomp filter"));
}

void install_gateway_filter() {
    check(load_filter("gateway.bpf", 0), "load the gateway's seccomp filter");
}

} // namespace agtsbx
